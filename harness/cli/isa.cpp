#include <fmt/core.h>

#include <memory>

#include "cli/command.hpp"
#include "cli/isa_listing.hpp"
#include "support/interrupt.hpp"

namespace mxv::cli {
namespace {

struct Arguments {
  std::string file;
  check::TargetOptions options;
};

Exit run(const Arguments& arguments) {
  if (arguments.file.empty()) {
    fmt::print("{}", describe_modelled_instructions());
    return Exit::passed;
  }
  const FileListing listing = describe_instructions_of(arguments.file, arguments.options);
  fmt::print("{}", listing.text);
  return listing.all_modelled ? Exit::passed : Exit::unchecked;
}

Action define(CLI::App& parser) {
  const auto arguments = std::make_shared<Arguments>();
  parser.add_option("file", arguments->file, "HIP source, a library or a code object, to decode without running it");
  parser.add_option("--cflags", arguments->options.cflags, "Compiler flags for source, placed after ours");
  return [=] { return run_interruptibly([&] { return run(*arguments); }); };
}

const Command command("isa", "List the instructions that the emulator models, or those of a file",
                      "mxverify isa kernel.hip", define);

}  // namespace
}  // namespace mxv::cli
