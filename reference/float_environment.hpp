#pragma once

#include <cfenv>

namespace mxv::reference {

/// Rounds to nearest and keeps subnormals while it lives, on this thread and those that it starts. Merely loading a
/// library built with -ffast-math can turn subnormals off for a whole process.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace mxv::reference
