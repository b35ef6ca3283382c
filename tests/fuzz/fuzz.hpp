#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "support/error.hpp"

namespace mxv::fuzz {

/// Each fuzzer defines this.
void try_input(std::string_view input);

/// A refusal is the right answer to bad input. Any other exception is a crash.
template <class Action>
void may_refuse(Action action) {
  try {
    action();
  } catch (const InputError&) {
    return;
  }
}

}  // namespace mxv::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mxv::fuzz::may_refuse([&] { mxv::fuzz::try_input({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
