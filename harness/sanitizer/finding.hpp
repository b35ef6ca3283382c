#pragma once

#include <string>

namespace mxv::sanitizer {

enum class Severity { warning, error };

struct Finding {
  std::string kind;
  Severity severity = Severity::error;
  std::string message;
  /// Equal for one fault seen several times.
  std::string site;
};

}  // namespace mxv::sanitizer
