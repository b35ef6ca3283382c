#pragma once

#include "check/report.hpp"

namespace mxv::check {

/// Diagnoses a mismatch, calling the kernel again on probe inputs. Any other fault is left alone.
void name_cause(Session& session, Fault& fault);

}  // namespace mxv::check
