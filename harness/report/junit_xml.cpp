#include "report/junit_xml.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "findings/json.hpp"
#include "support/terminal.hpp"

namespace mxv::report {
namespace {

std::string escaped(const std::string& text) {
  std::string result;
  const std::string utf8 = nlohmann::json::parse(dumped(text));
  for (const char c : printable(utf8)) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    result += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return result;
}

std::string counts_of(const std::vector<JunitCase>& cases) {
  const auto count = [&](const char* element) { return std::ranges::count(cases, element, &JunitCase::element); };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", cases.size(), count("failure"),
                     count("error"), count("skipped"));
}

}  // namespace

std::string junit_xml(const std::vector<JunitSuite>& suites) {
  std::vector<JunitCase> all;
  std::string body;
  for (const JunitSuite& suite : suites) {
    const std::string name = escaped(suite.name);
    body += fmt::format("  <testsuite name=\"{}\" {} time=\"{:.3f}\">\n", name, counts_of(suite.cases), suite.seconds);
    for (const JunitCase& test : suite.cases) {
      all.push_back(test);
      body += fmt::format(R"(    <testcase classname="{}" name="{}">)", name, escaped(test.name));
      if (!test.element.empty())
        body +=
            fmt::format(R"(<{0} message="{1}">{2}</{0}>)", test.element, escaped(test.message), escaped(test.details));
      body += "</testcase>\n";
    }
    body += fmt::format("    <system-out>{}</system-out>\n  </testsuite>\n", escaped(suite.output));
  }
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"mxverify\" {}>\n{}</testsuites>\n",
                     counts_of(all), body);
}

}  // namespace mxv::report
