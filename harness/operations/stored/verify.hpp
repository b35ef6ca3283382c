#pragma once

#include <string>
#include <vector>

#include "operations/stored/store.hpp"

namespace mxv::operations {

/// Recomputes all of a case. Each fault is a sentence that names the file, and where it can, the tensor and element.
std::vector<std::string> verify(const StoredCase& stored, unsigned threads = 0);

}  // namespace mxv::operations
