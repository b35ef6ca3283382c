#pragma once

#include <string>

namespace mxv::bench {

/// Printed at the end of any run that timed both benchmarks, as the first's best time over the second's.
/// A ratio registers itself with one constant at namespace scope.
struct Ratio {
  Ratio(std::string numerator, std::string denominator, std::string target);

  std::string numerator;
  std::string denominator;
  std::string target;
};

}  // namespace mxv::bench
