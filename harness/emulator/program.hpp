#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "emulator/code_object.hpp"
#include "emulator/stretch.hpp"
#include "findings/finding.hpp"
#include "findings/settings.hpp"

namespace mxv::emulator {

/// A line of the disassembly. The text is empty where the bytes are no instruction.
struct DisassembledLine {
  uint64_t offset = 0;
  uint32_t length = 0;
  std::string text;
};

/// A device or constant variable, by its offset in the loaded image.
struct Variable {
  std::string name;
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// A code object's instructions, decoded once.
class Program {
 public:
  using SourceLookup = std::function<std::vector<SourceLocation>(uint64_t offset)>;

  /// `base` is the device address of offset 0. The lines are in ascending order.
  Program(std::vector<DisassembledLine> lines, uint64_t base, SourceLookup source,
          std::vector<Variable> variables = {});

  uint64_t base() const { return base_; }
  std::span<const Variable> variables() const { return variables_; }
  /// The last one is no instruction of the file: it stops a wave that runs off the end.
  std::span<const Op> ops() const { return ops_; }
  std::span<const Op> ops_of(const KernelInfo& kernel) const;
  /// Null unless an instruction starts there.
  const Op* at(uint64_t offset) const;
  /// The instruction's line, then the callers that it was inlined into; none without debug information. Not
  /// thread-safe.
  std::vector<SourceLocation> lines_of(const Op& op) const { return source_(op.offset); }
  /// The first of those as "file:line", or empty.
  std::string source_of(const Op& op) const {
    const std::vector<SourceLocation> lines = lines_of(op);
    return lines.empty() ? "" : lines.front().brief();
  }

  /// The kernel's first instruction that takes more registers than these; null if there is none.
  const Op* first_outside(const KernelInfo& kernel, uint32_t vgprs, uint32_t agprs) const;

  /// Undoes earlier patches and applies those that name one of `kernels`. Throws LaunchError for a bad offset.
  void patch(std::span<const Patch> patches, std::span<const KernelInfo> kernels);

 private:
  void place(std::size_t index, uint64_t offset, uint32_t length, std::string text);
  void link(Op& op);
  std::size_t first_from(uint64_t offset) const;

  uint64_t base_;
  SourceLookup source_;
  std::vector<Variable> variables_;
  std::vector<Op> ops_;
  std::deque<Stretch> stretches_;
  std::vector<uint64_t> offsets_;
  /// For each instruction, how many VGPRs and AGPRs it takes. Going through the instructions would slow each launch.
  std::vector<std::array<uint16_t, 2>> registers_;
  std::vector<std::pair<std::size_t, std::string>> replaced_;
};

}  // namespace mxv::emulator
