#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "emulator/registers.hpp"
#include "tools/watched_device.hpp"

namespace mxv::testing {

using Words = std::vector<uint32_t>;

/// A code object with one kernel, `test`. Before `body` runs, s[4:5] points to the input, s[6:7] to the output and
/// s[8:9] to a workspace; s2 is the workgroup, v0 the thread and v1 four times that. LDS has 4096 bytes, scratch 64.
std::vector<std::byte> assemble(const std::string& body);

/// A code object of HIP source whose kernel is `extern "C" test(const unsigned*, unsigned*, unsigned*)`. The source
/// is test.hip, and its first line is line 1.
std::vector<std::byte> compile_hip(const std::string& source, const std::vector<std::string>& flags = {});

struct Scene {
  /// The read-only buffer "in".
  Words input = Words(1024, 1);
  /// The buffer "out" starts undefined, and is inspected afterwards.
  std::size_t output_words = 64;
  /// The buffer "work" has 1024 words, which are zero or undefined.
  bool zero_workspace = true;
  uint32_t workgroups = 1;
  uint32_t threads = 64;
  Settings settings;
};

struct Ran {
  bool completed = false;
  Words output;
  std::vector<Finding> findings;
  LaunchRecord counts;

  /// Each finding as "kind" or, for a warning, "kind?"; sorted and without repeats.
  std::vector<std::string> kinds() const;
  std::string messages() const;
};

Ran run_kernel(const std::vector<std::byte>& code_object, const Scene& scene = {});

/// Runs a few instructions in one wave, unwatched. The inputs are in v10 and up, and the results in v100 and up.
class Snippet {
 public:
  Snippet(const std::string& body, unsigned inputs, unsigned results);
  /// Throws if the wave does not finish.
  std::vector<emulator::Row> operator()(const std::vector<emulator::Row>& inputs) const;

 private:
  std::vector<std::byte> code_object_;
  unsigned results_;
};

template <class ValueOf>
emulator::Row row_of(ValueOf value_of) {
  emulator::Row row;
  for (unsigned lane = 0; lane < emulator::kWaveSize; ++lane) row[lane] = value_of(lane);
  return row;
}

emulator::Row uniform(uint32_t value);

/// v100 of lane 0, after `body` has run with the same inputs in every lane.
uint32_t compute(const std::string& body, const Words& inputs);

}  // namespace mxv::testing
