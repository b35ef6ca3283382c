#pragma once

#include "check/report.hpp"

namespace mxv::check {

/// Runs a mismatch again with the emulator recording, and follows a wrong output back to the inputs. The finding gains
/// the result in words, and where that is a decision, its lines and `Failure::trace`.
void trace_mismatch(Session& session, Failure& failure);

}  // namespace mxv::check
