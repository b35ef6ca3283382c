#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/contract_flags.hpp"
#include "support/atomic_file.hpp"
#include "support/error.hpp"
#include "support/install_paths.hpp"
#include "support/read_file.hpp"
#include "support/shell.hpp"
#include "support/terminal.hpp"

namespace mxv::cli {
namespace {

namespace fs = std::filesystem;

struct Starter {
  std::string source;
  /// What follows `mxverify check`.
  std::string command;
};

Starter starter_for(const fs::path& file, const operations::Contract& contract) {
  const bool is_hip = file.extension() == ".hip";
  const fs::path templates = share_dir() / "templates";
  const std::string name = printable(shell_quote(file.string()));
  if (is_hip && contract.has_default_formats()) return {read_file(templates / "kernel.hip"), name};

  const bool scaled = contract.a().scaled;
  const std::string_view a = contract.a().name, b = contract.b().name, output = contract.output().name;
  Starter starter{read_file(templates / ((scaled ? "scaled" : "weight_only") + file.extension().string())),
                  name + "::gemm"};
  if (is_hip) starter.command += fmt::format(" --args c,{},b_q,b_scale,m,n,k,stream", scaled ? "a_q,a_scale" : "a");
  if (!contract.has_default_formats())
    starter.command += fmt::format(" --a-format {} --b-format {} --output-type {}", a, b, output);
  // The templates are whole programs for the default formats. A file's name could end the comment that holds it.
  const bool is_plain = name.find_first_of("\"\\") == std::string::npos;
  const std::array<std::string_view, 3> settings[] = {
      {"a_format = ", "mxfp4", a},
      {"b_format = ", "mxfp4", b},
      {"Input = ", "bf16", a},
      {"Output = ", "bf16", output},
      {"A_FORMAT = \"", "mxfp4", a},
      {"B_FORMAT = \"", "mxfp4", b},
      {"OUTPUT = \"", "bf16", output},
      {"mxverify check ", "COMMAND", is_plain ? std::string_view(starter.command) : "..."}};
  for (const auto& [before, old_value, value] : settings) {
    const std::size_t at = starter.source.find(fmt::format("{}{}", before, old_value));
    if (at != std::string::npos) starter.source.replace(at + before.size(), old_value.size(), value);
  }
  return starter;
}

Exit run_new(fs::path file, const operations::Contract& contract) {
  if (fs::is_directory(file)) file /= "kernel.hip";
  if (!file.has_extension()) file += ".hip";
  if (file.extension() != ".hip" && file.extension() != ".py")
    throw InputError("the name must end in .hip, or in .py for Triton: " + file.string());
  if (fs::exists(fs::symlink_status(file))) throw InputError(file.string() + " already exists");
  const Starter starter = starter_for(file, contract);
  write_file_atomically(file, starter.source);
  fmt::print("Wrote {}. Check it with: mxverify check {}\n", printable(file.string()), starter.command);
  return Exit::passed;
}

Action define_new(CLI::App& parser) {
  const auto file = std::make_shared<std::string>("kernel.hip");
  const auto contract = std::make_shared<operations::Contract>();
  parser.add_option("FILE", *file, "The file to write: .hip, or .py for Triton (default: kernel.hip)")->type_name("");
  add_format_flags(parser, *contract);
  return [file, contract] { return run_new(*file, *contract); };
}

const Command kNew("new", "Write a small working GEMM to start from", "mxverify new my_kernel.hip", define_new);

}  // namespace
}  // namespace mxv::cli
