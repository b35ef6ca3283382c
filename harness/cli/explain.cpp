#include <fmt/core.h>

#include <sstream>

#include "cli/command.hpp"
#include "findings/finding.hpp"
#include "findings/kinds.hpp"
#include "support/terminal.hpp"

namespace mxv::cli {
namespace {

// The text is Markdown, so that docs/findings.md can be made of it.
void print_guide(const KindGuide& guide) {
  fmt::print("## {}\n\n{}\n\n```cpp\n{}\n```\n\n{}\n", guide.name, wrap(guide.meaning), guide.trigger, wrap(guide.fix));
}

Action define_explain(CLI::App& parser) {
  const auto kind = std::make_shared<std::string>();
  parser.add_option("KIND", *kind, "A kind of finding, such as missing-wait (default: all of them)")->type_name("");
  return [kind] {
    if (!kind->empty()) print_guide(kind_guides()[static_cast<std::size_t>(find_finding_kind(*kind))]);
    if (!kind->empty()) return Exit::passed;
    fmt::print(
        "# Kinds of finding\n\nEach has what it means, code that draws it, and the fix. `mxverify explain KIND` prints "
        "one.\n");
    for (const KindGuide& guide : kind_guides()) {
      fmt::print("\n");
      print_guide(guide);
    }
    return Exit::passed;
  };
}

const Command kExplain("explain", "Say what a kind of finding means, what draws it and what mends it",
                       "mxverify explain lds-race", define_explain);

}  // namespace
}  // namespace mxv::cli
