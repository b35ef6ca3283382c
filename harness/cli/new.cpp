#include <fmt/core.h>

#include "check/doctor.hpp"
#include "cli/command.hpp"
#include "support/atomic_file.hpp"
#include "support/error.hpp"
#include "support/read_file.hpp"
#include "support/shell.hpp"
#include "support/terminal.hpp"

namespace mxv::cli {
namespace {

Exit run(std::filesystem::path file) {
  if (std::filesystem::is_directory(file)) file /= "kernel.hip";
  if (!file.has_extension()) file += ".hip";
  if (file.extension() != ".hip") throw InputError("the kernel is HIP, so its name must end in .hip: " + file.string());
  if (std::filesystem::exists(std::filesystem::symlink_status(file)))
    throw InputError(file.string() + " already exists");
  write_file_atomically(file, read_file(check::starter_kernel()));
  fmt::print("Wrote {}. Check it with: mxverify check {}\n", printable(file.string()),
             printable(shell_quote(file.string())));
  return Exit::passed;
}

Action define(CLI::App& parser) {
  const auto file = std::make_shared<std::string>("kernel.hip");
  parser.add_option("FILE", *file, "The file to write (default: kernel.hip)")->type_name("");
  return [file] { return run(*file); };
}

const Command command("new", "Write a small working kernel to start from", "mxverify new my_kernel.hip", define);

}  // namespace
}  // namespace mxv::cli
