#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mxv::cli {

/// One thing that some checks need.
struct Requirement {
  std::string name;
  bool found = false;
  /// What was found, or what is missing and how to get it.
  std::string detail;
};

struct Health {
  std::vector<Requirement> requirements;
  /// Whether a kernel can be built and run on some device.
  bool can_check = false;
};

/// Tries each compiler and device.
Health examine_installation();

}  // namespace mxv::cli
