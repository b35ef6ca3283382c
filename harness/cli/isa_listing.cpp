#include "cli/isa_listing.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "check/target.hpp"
#include "hip/extension.h"
#include "support/error.hpp"
#include "support/install_paths.hpp"
#include "support/read_file.hpp"
#include "support/terminal.hpp"
#include "worker/devices/library.hpp"

namespace mxv::cli {

using namespace check;

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr uintmax_t kLargestFile = uintmax_t{1} << 30;

json ask_emulator(const void* image, std::size_t size) {
  void* runtime = dlopen((private_lib_dir() / "libmxv_hip.so").c_str(), RTLD_NOW);
  if (runtime == nullptr) throw CannotCheck(fmt::format("this mxverify has no emulator: {}", dlerror()));
  return json::parse(MXV_FUNCTION_OF(runtime, mxv_emu_isa)(image, size));
}

fs::path binary_for(const std::string& file, TargetOptions options) {
  const fs::path extension = fs::path(file).extension();
  if (extension != ".hip" && extension != ".cu") return file;
  options.device = DeviceKind::emulator;
  const Target target = prepare_target(file, options);
  if (target.program.command.empty()) throw CannotCheck(file + ": " + target.findings.front().message);
  return target.program.command.back();
}

std::string indented(const std::string& text) { return "  " + wrap(text, "  ") + "\n"; }

}  // namespace

std::string describe_modelled_instructions() {
  const json answer = ask_emulator(nullptr, 0);
  std::string text;
  std::size_t total = 0;
  for (const json& group : answer.at("groups")) {
    std::string names;
    for (const json& mnemonic : group.at("mnemonics")) names += mnemonic.get<std::string>() + " ";
    total += group.at("mnemonics").size();
    text += group.at("name").get<std::string>() + "\n";
    text += indented("Evidence: " + group.at("evidence").get<std::string>()) + indented(names) + "\n";
  }
  return text + fmt::format("{} mnemonics are emulated. Any other is refused by name.\n", with_commas(total));
}

FileListing describe_instructions_of(const std::string& file, const TargetOptions& options) {
  const fs::path binary = binary_for(file, options);
  if (!fs::is_regular_file(binary)) throw InputError(fmt::format("cannot read {}: it is not a file", file));
  if (fs::file_size(binary) > kLargestFile) throw InputError(file + " is larger than 1 GiB");
  const std::string bytes = read_file(binary);
  const json answer = ask_emulator(bytes.data(), bytes.size());
  if (answer.contains("error")) throw InputError(file + ": " + answer.at("error").get<std::string>());

  std::string text;
  std::size_t unsupported = 0;
  for (const json& kernel : answer.at("kernels")) {
    std::string counts;
    for (const auto& [mnemonic, count] : kernel.at("mnemonics").items()) counts += mnemonic + ":" + count.dump() + " ";
    text += fmt::format("{}: {} instructions\n{}", kernel.at("kernel").get<std::string>(),
                        with_commas(kernel.at("instructions")), indented(counts));
    std::set<std::string> reasons;
    for (const json& refused : kernel.at("unsupported")) {
      ++unsupported;
      if (!reasons.insert(refused.at("reason")).second) continue;
      text += fmt::format("  unsupported at +{} `{}`: {}\n", refused.at("offset").dump(),
                          refused.at("text").get<std::string>(), refused.at("reason").get<std::string>());
    }
  }
  text += unsupported == 0
              ? "Every instruction is modelled. Nothing was run.\n"
              : fmt::format("Not modelled: {} of the instructions. A case that reaches one cannot be checked.\n",
                            unsupported);
  return {printable(text), unsupported == 0};
}

}  // namespace mxv::cli
