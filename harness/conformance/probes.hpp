#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace mxv::conformance {

using Words = std::vector<uint32_t>;

inline constexpr std::size_t kLanes = 64;

/// A kernel of probes.hip, and inputs that put one question to it.
struct Probe {
  std::string_view name;
  std::string_view question;
  const char* kernel;
  /// For each lane. A case is one wave.
  std::size_t input_words;
  std::size_t output_words;
  Words (*make_inputs)();
};

std::span<const Probe> all_probes();

}  // namespace mxv::conformance
