#pragma once

#include <vector>

#include "emulator/loader/llvm_support.hpp"

namespace mxv::emulator::loader {

/// The kernels that the MessagePack note lists. What their descriptors hold is not yet filled in.
std::vector<KernelInfo> read_metadata(const Elf& elf);

/// A symbol as its author would write it, without return type and parameters.
std::string readable_name(const std::string& symbol);

}  // namespace mxv::emulator::loader
