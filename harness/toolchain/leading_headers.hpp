#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mxv::toolchain {

/// The headers of HIP and of the standard library that `source` includes before it says anything else. Nothing in it
/// can change what they mean, so they may be precompiled.
std::vector<std::string> leading_headers(std::string_view source);

}  // namespace mxv::toolchain
