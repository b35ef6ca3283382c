#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "testing/testing.hpp"

namespace mxv::check {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

using Words = std::vector<std::string>;
using Mnk = std::vector<int>;

/// What one run of the command line gave.
struct Checked : testing::ProgramResult {
  nlohmann::json report;

  const nlohmann::json& target() const { return report.at("targets").at(0); }
  std::set<std::string> kinds(const std::string& severity = "error") const;
  std::vector<nlohmann::json> findings(const std::string& kind) const;
  nlohmann::json finding(const std::string& kind) const { return findings(kind).at(0); }
  std::vector<Mnk> shapes(const std::string& kind) const;
};

/// Runs mxverify in a folder of its own, with a build cache of its own.
class Checking : public ::testing::Test {
 protected:
  Checking();

  Checked run(const std::string& command, Words arguments) const;
  Checked check(Words arguments) const { return run("check", std::move(arguments)); }

  /// Replays each error's case, which must give that kind of error again.
  void expect_replays(const Checked& checked) const;

  /// Writes the starter kernel, with each piece of text replaced by the next.
  std::string starter_with(const Words& replacements = {}, const std::string& name = "kernel.hip") const;

  /// Writes a kernel whose mxv_gemm has `body`. That may call `right`, which takes the same arguments, or use `RIGHT`.
  std::string host_code(const std::string& body, const std::string& declarations = "") const;

  testing::TempDir folder;
};

}  // namespace mxv::check
