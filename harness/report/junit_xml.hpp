#pragma once

#include <string>
#include <vector>

namespace mxv::report {

struct JunitCase {
  std::string name;
  /// "failure", "error" or "skipped". Empty for a pass.
  std::string element;
  std::string message;
  std::string details;
};

struct JunitSuite {
  std::string name;
  std::vector<JunitCase> cases;
  double seconds = 0;
  std::string output;
};

std::string junit_xml(const std::vector<JunitSuite>& suites);

}  // namespace mxv::report
