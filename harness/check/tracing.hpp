#pragma once

#include "check/report.hpp"

namespace mxv::check {

/// Runs a mismatch again with the emulator recording, and follows a wrong output back to the inputs. The finding gains
/// the result in words, and where that is a decision, its lines and `Failure::trace`.
/// `is_explained` says that another error gives the cause: a trace that leads nowhere is left out.
void trace_mismatch(Session& session, Failure& failure, bool is_explained);

}  // namespace mxv::check
