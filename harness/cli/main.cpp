#include <cstdio>
#include <exception>
#include <filesystem>

#include "cli/command.hpp"
#include "support/error.hpp"
#include "support/heap.hpp"

namespace mxv::cli {
namespace {

std::map<std::string, const Command*>& commands() {
  static std::map<std::string, const Command*> registered;
  return registered;
}

Exit run_command(int argc, char** argv) {
  CLI::App parser("Checks MXFP4 GPU kernels against a bit-exact model, with no GPU.", "mxverify");
  parser.set_version_flag("--version", "mxverify " MXV_VERSION);
  parser.require_subcommand(1);
  parser.footer("Exit status: 0 passed, 1 wrong, 2 bad usage or input, 3 could not check.");
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, command] : commands()) {
    CLI::App* own = parser.add_subcommand(name, command->summary);
    own->footer(std::string("Example:\n  ") + command->example);
    actions[own] = command->define(*own);
  }
  try {
    parser.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? Exit::passed : Exit::bad_usage;
  }
  return actions.at(parser.get_subcommands().front())();
}

int fail(const std::exception& error, Exit status) {
  std::fprintf(stderr, "mxverify: %s\n", error.what());
  return static_cast<int>(status);
}

}  // namespace

Command::Command(const std::string& name, const char* summary, const char* example, Define define)
    : summary(summary), example(example), define(define) {
  commands()[name] = this;
}

}  // namespace mxv::cli

int main(int argc, char** argv) {
  using mxv::cli::Exit;
  mxv::keep_freed_memory();
  try {
    return static_cast<int>(mxv::cli::run_command(argc, argv));
  } catch (const mxv::InputError& error) {
    return mxv::cli::fail(error, Exit::bad_usage);
  } catch (const std::filesystem::filesystem_error& error) {
    return mxv::cli::fail(error, Exit::bad_usage);
  } catch (const std::bad_alloc&) {
    return mxv::cli::fail(mxv::InputError("the input does not fit in memory"), Exit::bad_usage);
  } catch (const std::exception& error) {
    return mxv::cli::fail(error, Exit::unchecked);
  }
}
