// Loads a damaged code object and runs what is left of its first kernel, with the sanitizers watching.

#include "emulator/isa_report.hpp"
#include "fuzz/fuzz.hpp"
#include "tools/watched_device.hpp"

void mxv::fuzz::try_input(std::string_view input) {
  constexpr std::size_t kBufferBytes = 1 << 14;
  const auto image = std::as_bytes(std::span(input));
  try {
    emulator::survey(image);
    WatchedDevice device;
    device.settings() = {.threads = 1, .step_limit = 2000};
    emulator::Module& module = device.load(image);
    if (module.kernels().empty()) return;
    void* buffer = device.allocate(kBufferBytes);
    const std::array<void*, 4> arguments{buffer, buffer, buffer, buffer};
    device.launch({&module, &module.kernels().front(), {2}, {128}, 0, std::as_bytes(std::span(arguments))});
    device.inspect_output(buffer, kBufferBytes, nullptr, nullptr);
  } catch (const emulator::LoadError&) {
    return;
  } catch (const emulator::LaunchError&) {
    return;
  }
}
