#pragma once

#include <gtest/gtest.h>

#include <string>

#include "emulator/test_kernel.hpp"

namespace mxv::testing {

/// A kernel that triggers one diagnostic, and a near twin that stays quiet. In `code`, {{a|b}} is a in the faulty one
/// and b in the twin. It is HIP statements if it has a semicolon, and assembly if not.
struct Twins {
  std::string name;
  /// As `Ran::kinds` gives them.
  std::vector<std::string> kinds;
  /// Part of the faulty one's messages.
  std::string says;
  std::string code;
  Scene scene = {};
};

class Diagnostic : public ::testing::TestWithParam<Twins> {};

inline std::string name_of_twins(const ::testing::TestParamInfo<Twins>& test) { return test.param.name; }

}  // namespace mxv::testing
