#include "emulator/host_call.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <llvm/Support/MemoryBuffer.h>

#include "emulator/loader/disassembler.hpp"

namespace mxv::emulator {
namespace {

thread_local SourceLocation interpreted_line;

/// Python's own sources are of no use to the user, and neither is anything that called them.
bool is_interpreter(const Dl_info& object) {
  Dl_info python{};
  const void* entry = dlsym(RTLD_DEFAULT, "PyEval_EvalCode");
  if (entry == nullptr || dladdr(entry, &python) == 0) return false;
  return object.dli_fbase == python.dli_fbase ||
         std::string_view(object.dli_fname).find("/_ctypes.") != std::string_view::npos;
}

}  // namespace

void HostCall::set_interpreted_line(SourceLocation line) { interpreted_line = std::move(line); }

HostCall HostCall::here() {
  HostCall call;
  call.interpreted_ = interpreted_line;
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
  if (!interpreted_.file.empty()) return {{interpreted_.file, interpreted_.line, std::string(what)}};
  Dl_info own;
  dladdr(reinterpret_cast<void*>(&HostCall::here), &own);
  for (void* frame : frames_) {
    Dl_info info;
    void* object = nullptr;
    if (dladdr1(frame, &info, &object, RTLD_DL_LINKMAP) == 0 || info.dli_fbase == own.dli_fbase) continue;
    if (is_interpreter(info)) break;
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
