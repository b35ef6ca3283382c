#pragma once

#include "check/target.hpp"

namespace mxv::check {

/// Fills in the command and environment of the worker that runs `target.file`. Throws CannotCheck.
void prepare_python_worker(Target& target);

}  // namespace mxv::check
