#pragma once

#include "check/case.hpp"
#include "check/worker_process.hpp"

// The budgets of a call. Those that the user leaves unset grow with the shape, so that the plainest kernel fits.

namespace mxv::check {

/// About the size of a call's buffers.
double buffer_bytes(Shape shape);

Limits loading_limits(const Target& target, const RunOptions& options);
Limits call_limits(Shape shape, const Target& target, const RunOptions& options);
Settings emulator_settings(Shape shape, const RunOptions& options);

/// Throws CannotCheck if checking `shape` would need more memory than this process may have.
void require_memory_for(Shape shape);

}  // namespace mxv::check
