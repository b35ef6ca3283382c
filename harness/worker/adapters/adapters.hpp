#pragma once

#include <memory>
#include <string>

#include "worker/adapter.hpp"

namespace mxv::worker {

/// A shared library whose functions are called through libffi.
std::unique_ptr<Adapter> library_adapter(std::string file);

/// One of aiter's f4gemm code objects.
std::unique_ptr<Adapter> aiter_f4gemm_adapter(std::string file);

}  // namespace mxv::worker
