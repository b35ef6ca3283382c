// Writes docs/commands.md.

#include <fmt/core.h>

#include "cli/command.hpp"

namespace mxv::cli {
namespace {

constexpr std::pair<const char*, const char*> kVariables[] = {
    {"MXVERIFY_CACHE_DIR",
     "The folder for builds and the Python environment (default: ~/.cache/mxverify). Runs may share it, and it may be "
     "deleted. Builds past 2 GiB are removed, those used longest ago first"},
    {"MXVERIFY_CLANG", "The clang that compiles HIP where there is no ROCm"},
    {"MXVERIFY_CPU_PATH", "avx512, avx2 or portable, in place of the widest that the CPU has. All give the same bits"},
    {"MXVERIFY_DEVICE", "The default for --device"},
    {"MXVERIFY_HIP_LIBRARY", "The HIP runtime that --device hip loads"},
    {"MXVERIFY_KEEP_WARM",
     "For how many seconds a process with torch and Triton imported waits for the next check of a .py file (default: "
     "600). 0 leaves none"},
    {"MXVERIFY_PYTHON", "The interpreter for Python code. It needs torch, and Triton for Triton's kernels"},
    {"NO_COLOR", "Turns colours off"},
    {"ROCM_PATH", "The ROCm to use, if its version is 7 or newer (default: /opt/rocm)"},
};

std::string as_cell(const std::string& text) {
  std::string cell;
  for (const char letter : text) {
    if (letter == '|' || letter == '<' || letter == '*') cell += '\\';
    cell += letter == '\n' ? ' ' : letter;
  }
  return cell;
}

void print_command(const CLI::App& parser, const std::string& name) {
  fmt::print("\n## {}\n\n{}.\n", name, parser.get_description());
  const char* head = "\n| argument | meaning |\n| --- | --- |\n";
  for (const CLI::Option* option : parser.get_options()) {
    if (option == parser.get_help_ptr()) continue;
    const bool takes_value = !option->get_positional() && option->get_expected_min() > 0;
    fmt::print("{}| `{}{}` | {} |\n", std::exchange(head, ""), option->get_name(option->get_positional()),
               takes_value ? " " + as_cell(option->get_type_name()) : "", as_cell(option->get_description()));
  }
  for (const CLI::App* inner : parser.get_subcommands({})) print_command(*inner, name + " " + inner->get_name());
}

Action define_manual(CLI::App& parser) {
  return [&parser] {
    fmt::print("# Commands, flags and variables\n\n`mxverify manual` prints this page. {}\n",
               parser.get_parent()->get_footer());
    for (const CLI::App* each : parser.get_parent()->get_subcommands(std::function<bool(CLI::App*)>()))
      print_command(*each, each->get_name());
    fmt::print("\n## Variables\n\n| variable | meaning |\n| --- | --- |\n");
    for (const auto& [name, meaning] : kVariables) fmt::print("| `{}` | {} |\n", name, meaning);
    return Exit::passed;
  };
}

const Command kManual("manual", "Print every command, flag and variable, as Markdown", "mxverify manual | less",
                      define_manual);

}  // namespace
}  // namespace mxv::cli
