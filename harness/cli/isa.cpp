#include <fmt/core.h>

#include <memory>

#include "cli/command.hpp"
#include "cli/isa_listing.hpp"
#include "support/interrupt.hpp"

namespace mxv::cli {
namespace {

struct IsaArguments {
  std::string file;
  check::TargetOptions options;
};

Exit run_isa(const IsaArguments& arguments) {
  if (arguments.file.empty()) {
    fmt::print("{}", describe_modelled_instructions());
    return Exit::passed;
  }
  const FileListing listing = describe_instructions_of(arguments.file, arguments.options);
  fmt::print("{}", listing.text);
  return listing.all_modelled ? Exit::passed : Exit::unchecked;
}

Action define_isa(CLI::App& parser) {
  const auto arguments = std::make_shared<IsaArguments>();
  parser.add_option("file", arguments->file, "HIP source, a library or a code object, to decode without running it");
  parser.add_option("--cflags", arguments->options.cflags, "Compiler flags for source, placed after ours");
  return [=] { return run_interruptibly([&] { return run_isa(*arguments); }); };
}

const Command kIsa("isa", "List the instructions that the emulator models, or those of a file",
                   "mxverify isa kernel.hip", define_isa);

}  // namespace
}  // namespace mxv::cli
