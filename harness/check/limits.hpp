#pragma once

#include "check/case.hpp"
#include "check/target.hpp"

// The budgets of a call. Those that the user leaves unset grow with the shape, so that the plainest kernel fits.

namespace mxv::check {

worker::Limits loading_limits(const Target& target, const RunOptions& options);
worker::Limits call_limits(const Case& test, const Target& target, const RunOptions& options);
Settings emulator_settings(const Case& test, const RunOptions& options);

}  // namespace mxv::check
