#pragma once

#include "operations/trace/dot_product.hpp"

namespace mxv::operations::trace {

/// Words the flaw that `find` gives, with its routes as lines of source, or else says why there is none. `find` throws
/// Undecided where it cannot tell.
Trace report(const Subject& subject, const std::string& output_name, const std::function<Flaw(const Formula&)>& find);

}  // namespace mxv::operations::trace
