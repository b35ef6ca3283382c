#include "checking.hpp"

#include <cstdlib>

namespace mxv::check {

std::set<std::string> Checked::kinds(const std::string& severity) const {
  std::set<std::string> found;
  for (const auto& finding : target().at("findings")) {
    if (finding.at("severity") == severity) found.insert(finding.at("kind").get<std::string>());
  }
  return found;
}

std::vector<nlohmann::json> Checked::findings(const std::string& kind) const {
  std::vector<nlohmann::json> found;
  for (const auto& finding : target().at("findings")) {
    if (finding.at("kind") == kind) found.push_back(finding);
  }
  return found;
}

std::vector<Mnk> Checked::shapes(const std::string& kind) const {
  std::vector<Mnk> found;
  for (const auto& finding : findings(kind)) found.push_back(finding.at("shape").get<Mnk>());
  return found;
}

Checking::Checking() {
  setenv("MXVERIFY_CACHE_DIR", (folder / "cache").c_str(), 1);
  unsetenv("MXVERIFY_DEVICE");
}

Checked Checking::run(const std::string& command, Words arguments) const {
  const auto report = folder / "report.json";
  std::filesystem::remove(report);
  arguments.insert(arguments.begin(), {command, "--json", report});
  Checked checked{testing::run_mxverify(arguments, folder.path())};
  if (std::filesystem::exists(report)) checked.report = nlohmann::json::parse(testing::read_text(report));
  return checked;
}

void Checking::expect_replays(const Checked& checked) const {
  std::set<std::pair<std::string, std::string>> cases;
  for (const auto& finding : checked.target().at("findings")) {
    if (finding.at("severity") == "error") cases.emplace(finding.at("replay"), finding.at("kind"));
  }
  EXPECT_FALSE(cases.empty());
  for (const auto& [path, kind] : cases) {
    const Checked again = run("replay", {path});
    ASSERT_EQ(again.status, 1) << again.out << again.err;
    EXPECT_THAT(again.kinds(), Contains(kind)) << again.out;
  }
}

std::string Checking::starter_with(const Words& replacements, const std::string& name) const {
  std::string source = testing::read_text(testing::source_dir() / "harness/cli/templates/kernel.hip");
  for (std::size_t i = 0; i < replacements.size(); i += 2) {
    const std::size_t at = source.find(replacements[i]);
    if (at == std::string::npos) throw std::logic_error("the starter kernel lacks: " + replacements[i]);
    source.replace(at, replacements[i].size(), replacements.at(i + 1));
  }
  folder.write(name, source);
  return name;
}

std::string Checking::host_code(const std::string& body, const std::string& declarations) const {
  starter_with({"extern \"C\" int mxv_gemm", "static int right"}, "right.hpp");
  folder.write("kernel.hip", R"(
    #include <unistd.h>
    #include <cstdio>
    #include <cstdlib>
    #include "right.hpp"
    #define RIGHT right(a, b_q, b_shuffle, scales, c, m, n, k)
  )" + declarations + R"(
    extern "C" int mxv_gemm(const void* a, const void* b_q, const void* b_shuffle, const void* scales, void* c,
                            int m, int n, int k) {)" +
                                 body + "}\n");
  return "kernel.hip";
}

}  // namespace mxv::check
