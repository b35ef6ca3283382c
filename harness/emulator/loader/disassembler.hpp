#pragma once

#include <span>
#include <vector>

#include "emulator/program.hpp"

namespace mxv::emulator::loader {

/// Appends the lines of `code`, whose first byte lies at `offset` in the image.
void disassemble(std::span<const std::byte> code, uint64_t offset, std::vector<DisassembledLine>& lines);

/// Reads the DWARF line tables of `file`, which must outlive the result, when first asked.
Program::SourceLookup source_lookup(std::span<const std::byte> file);

}  // namespace mxv::emulator::loader
