#pragma once

#include "findings/finding.hpp"

namespace mxv {

/// The line's text without its indentation; empty if the file cannot be read.
std::string source_text(const SourceLocation& location);

/// Each location as compilers print theirs, so that an editor can jump to it, and the line itself beneath.
std::string source_excerpts(const Finding& finding);

/// The kind, the message and the excerpts.
std::string describe(const Finding& finding);

}  // namespace mxv
