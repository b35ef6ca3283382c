#pragma once

#include <string>
#include <vector>

namespace mxv::toolchain {

/// nvcc, and the flags that build a .cu file into a shared library for this machine's GPU. Throws CannotCheck.
std::vector<std::string> cuda_compiler();

}  // namespace mxv::toolchain
