#pragma once

#include <memory>
#include <string>

#include "check/worker/subject.hpp"

namespace mxv::check {

/// A shared library that exports the mxv_* entry points.
std::unique_ptr<Subject> library_subject(std::string file);

/// One of aiter's f4gemm code objects.
std::unique_ptr<Subject> aiter_f4gemm_subject(std::string file);

}  // namespace mxv::check
