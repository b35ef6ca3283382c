#pragma once

#include "kernels/gfx950/gemm.hpp"

#define MXV_ENTRY_POINT extern "C" __attribute__((visibility("default")))

namespace mxv::gfx950 {

/// What an entry point returns: 0 when launched, 1 to decline the shape, and 2 on error.
constexpr int entry_point_result(Status status) {
  return status == Status::launched ? 0 : status == Status::illegal_shape ? 1 : 2;
}

}  // namespace mxv::gfx950
