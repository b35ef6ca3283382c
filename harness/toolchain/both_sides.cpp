// clang compiles the host's side only after the device's, since it embeds that. Here it embeds a blank meanwhile, which
// the device's code then replaces.
#include "toolchain/both_sides.hpp"

#include <fstream>
#include <future>

#include "support/read_file.hpp"

namespace mxv::toolchain {

ProcessResult compile_both_sides_at_once(const ProcessOptions& clang, const std::filesystem::path& library,
                                         double timeout_seconds) {
  const auto compile = [&](const std::vector<std::string>& flags) {
    ProcessOptions side = clang;
    // The sides name static variables after this id, which would otherwise follow from their flags.
    side.command.insert(side.command.end(), {"-cuid=mxverify", "-Wno-unused-command-line-argument"});
    side.command.insert(side.command.end(), flags.begin(), flags.end());
    return run_process(side, timeout_seconds);
  };
  const auto compile_host = [&](const std::string& embedded) {
    return compile({"--cuda-host-only", "-Xclang=-fcuda-include-gpubinary", "-Xclang=" + embedded, "-o", library});
  };
  const std::string blank_file = library.string() + ".blank";
  const std::string code_file = library.string() + ".hipfb";
  std::string blank = "The device's code goes here.";
  blank.resize(128 << 10);
  std::ofstream(blank_file, std::ios::binary) << blank;

  auto host = std::async(std::launch::async, compile_host, blank_file);
  ProcessResult result = compile({"--cuda-device-only", "-o", code_file});
  if (!result.status.succeeded()) return result;
  result = host.get();
  if (!result.status.succeeded()) return result;

  const std::string code = read_file(code_file);
  const std::size_t place = read_file(library).find(blank);
  if (place == std::string::npos || code.size() > blank.size()) return compile_host(code_file);
  std::fstream file(library, std::ios::in | std::ios::out | std::ios::binary);
  return file.seekp(static_cast<std::streamoff>(place)) << code << std::flush ? result : compile_host(code_file);
}

}  // namespace mxv::toolchain
