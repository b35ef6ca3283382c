#include "cli/health.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "support/interrupt.hpp"
#include "support/terminal.hpp"

namespace mxv::cli {
namespace {

Exit run_doctor() {
  const Health health = examine_installation();
  const Palette palette = Palette::of(stdout);
  for (const auto& [name, found, detail] : health.requirements) {
    fmt::print("{}  {:<16} {}\n",
               found ? palette.paint(Style::green, "found  ") : palette.paint(Style::yellow, "missing"), name,
               printable(detail));
  }
  fmt::print("\n{}\n",
             health.can_check
                 ? "Kernels can be checked here. Python is needed only for .py files, and a GPU only for --device."
                 : "No kernel can be built and checked here until what is missing is installed.");
  return health.can_check ? Exit::passed : Exit::unchecked;
}

const Command kDoctor("doctor", "Say which compilers and devices were found, and what is missing", "mxverify doctor",
                      [](CLI::App& /*parser*/) -> Action { return [] { return run_interruptibly(run_doctor); }; });

}  // namespace
}  // namespace mxv::cli
