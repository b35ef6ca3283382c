#include "emulator/host_call.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <llvm/Support/MemoryBuffer.h>

#include "emulator/loader/disassembler.hpp"

namespace mxv::emulator {

HostCall HostCall::here() {
  HostCall call;
  backtrace(call.frames_.data(), call.frames_.size());
  return call;
}

HostCall HostCall::at_fault(const void* instruction) {
  HostCall call = here();
  for (void*& frame : call.frames_) frame = frame == instruction ? static_cast<char*>(frame) + 1 : frame;
  return call;
}

std::vector<SourceLocation> HostCall::lines(std::string_view what) const {
  constexpr std::size_t kLargestFile = std::size_t{256} << 20;
  Dl_info own;
  dladdr(reinterpret_cast<void*>(&HostCall::here), &own);
  for (void* frame : frames_) {
    Dl_info info;
    void* object = nullptr;
    if (dladdr1(frame, &info, &object, RTLD_DL_LINKMAP) == 0 || info.dli_fbase == own.dli_fbase) continue;
    const link_map& loaded = *static_cast<const link_map*>(object);
    const auto file =
        llvm::MemoryBuffer::getFile(*loaded.l_name != '\0' ? loaded.l_name : "/proc/self/exe", false, false);
    if (!file || (*file)->getBufferSize() > kLargestFile) continue;
    const auto bytes = std::as_bytes(std::span((*file)->getBufferStart(), (*file)->getBufferSize()));
    // A frame holds the address after its call.
    auto lines = loader::source_lookup(bytes)(reinterpret_cast<uint64_t>(frame) - loaded.l_addr - 1);
    if (lines.empty() || !lines.front().file.starts_with('/')) continue;
    lines.front().what = what;
    return lines;
  }
  return {};
}

}  // namespace mxv::emulator
