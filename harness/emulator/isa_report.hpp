#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace mxv::emulator {

struct IsaGroup {
  std::string name;
  /// What the model of these instructions rests on.
  std::string evidence;
  std::vector<std::string> mnemonics;
};

std::vector<IsaGroup> modelled_groups();

struct UnsupportedInstruction {
  uint64_t offset = 0;
  std::string text;
  std::string reason;
};

struct KernelSurvey {
  std::string kernel;
  uint64_t instructions = 0;
  std::map<std::string, uint64_t> mnemonics;
  std::vector<UnsupportedInstruction> unsupported;
};

/// Decodes every kernel and function of a file without running it. Throws LoadError.
std::vector<KernelSurvey> survey(std::span<const std::byte> file);

}  // namespace mxv::emulator
