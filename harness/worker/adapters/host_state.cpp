#include "worker/adapters/host_state.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

namespace mxv::worker {
namespace {

constexpr std::size_t kMostWatchedBytes = 1 << 20;

/// These keep nothing for their caller, except for device memory and a failure, which the emulator reports.
bool keeps_nothing(std::string_view import) {
  static const std::set<std::string_view> kImports{
      // What the compiler adds.
      "_ITM_deregisterTMCloneTable", "_ITM_registerTMCloneTable", "_Unwind_Resume", "_ZNSt8ios_base4InitC1Ev",
      "_ZNSt8ios_base4InitD1Ev", "_ZSt21ios_base_library_initv", "__assert_fail", "__cxa_atexit", "__cxa_finalize",
      "__cxa_guard_abort", "__cxa_guard_acquire", "__cxa_guard_release", "__gmon_start__", "__gxx_personality_v0",
      "__hipPopCallConfiguration", "__hipPushCallConfiguration", "__hipRegisterFatBinary", "__hipRegisterFunction",
      "__hipRegisterVar", "__hipUnregisterFatBinary", "__stack_chk_fail",
      // HIP.
      "hipDeviceGetAttribute", "hipDeviceSynchronize", "hipFree", "hipFreeAsync", "hipFuncSetAttribute", "hipGetDevice",
      "hipGetErrorName", "hipGetErrorString", "hipGetLastError", "hipLaunchCooperativeKernel", "hipLaunchKernel",
      "hipMalloc", "hipMallocAsync", "hipMemcpy", "hipMemcpyAsync", "hipMemset", "hipMemsetAsync", "hipPeekAtLastError",
      "hipStreamSynchronize",
      // The C library.
      "abort", "ceil", "ceilf", "exit", "floor", "floorf", "fprintf", "fputs", "fwrite", "memcmp", "memcpy", "memmove",
      "memset", "printf", "puts", "sqrt", "sqrtf", "stderr", "strlen"};
  return kImports.contains(import);
}

/// Whatever a library uses of another has a relocation.
bool imports_keep_nothing(const link_map& library) {
  std::map<ElfW(Sxword), ElfW(Addr)> dynamic;
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
    dynamic[entry->d_tag] = entry->d_un.d_ptr;
  // The loader has made these addresses absolute, unless the section is read-only.
  for (const int tag : {DT_SYMTAB, DT_STRTAB, DT_RELA, DT_JMPREL})
    dynamic[tag] += dynamic[tag] < library.l_addr ? library.l_addr : 0;
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  const auto is_harmless = [&](const ElfW(Rela) & relocation) {
    const ElfW(Sym) & symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    return &symbol == symbols || symbol.st_shndx != SHN_UNDEF || keeps_nothing(names + symbol.st_name);
  };
  const auto all_harmless = [&](int table, int bytes) {
    const std::span relocations(reinterpret_cast<const ElfW(Rela)*>(dynamic[table]),
                                dynamic[bytes] / sizeof(ElfW(Rela)));
    return std::ranges::all_of(relocations, is_harmless);
  };
  return !dynamic.contains(DT_REL) && all_harmless(DT_RELA, DT_RELASZ) && all_harmless(DT_JMPREL, DT_PLTRELSZ);
}

std::span<const ElfW(Phdr)> segments_of(const link_map& library) {
  struct Search {
    ElfW(Addr) base;
    std::span<const ElfW(Phdr)> found;
  } search{library.l_addr};
  const auto visit = [](dl_phdr_info* loaded, std::size_t /*size*/, void* data) {
    auto& [base, found] = *static_cast<Search*>(data);
    if (loaded->dlpi_addr == base) found = {loaded->dlpi_phdr, loaded->dlpi_phnum};
    return found.empty() ? 0 : 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace

std::optional<HostState> HostState::of(const void* function) {
  Dl_info info{};
  link_map* loaded = nullptr;
  if (dladdr1(function, &info, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP) == 0 ||
      !imports_keep_nothing(*loaded))
    return std::nullopt;
  HostState state;
  for (const ElfW(Phdr) & segment : segments_of(*loaded)) {
    if (segment.p_type == PT_TLS) return std::nullopt;
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    if (segment.p_memsz > kMostWatchedBytes) return std::nullopt;
    const std::span bytes(reinterpret_cast<const char*>(loaded->l_addr + segment.p_vaddr), segment.p_memsz);
    state.segments_.push_back({bytes, {bytes.begin(), bytes.end()}});
  }
  return state;
}

bool HostState::is_unchanged() const {
  return std::ranges::all_of(segments_,
                             [](const Segment& each) { return std::ranges::equal(each.now, each.at_first); });
}

}  // namespace mxv::worker
