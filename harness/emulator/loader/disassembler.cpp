#include "emulator/loader/disassembler.hpp"

#include <llvm-c/Disassembler.h>

#include <algorithm>
#include <mutex>

extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUDisassembler();
}

namespace mxv::emulator::loader {
namespace {

LLVMDisasmContextRef create_disassembler() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  LLVMDisasmContextRef context = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx950", nullptr, 0, nullptr, nullptr);
  if (context == nullptr) throw LoadError("this LLVM cannot disassemble gfx950");
  return context;
}

}  // namespace

void disassemble(std::span<const std::byte> code, uint64_t offset, std::vector<DisassembledLine>& lines) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static LLVMDisasmContextRef context = create_disassembler();
  auto* bytes = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(code.data()));
  std::array<char, 512> buffer{};
  for (size_t at = 0; at + 4 <= code.size();) {
    const size_t length =
        LLVMDisasmInstruction(context, bytes + at, code.size() - at, offset + at, buffer.data(), buffer.size());
    std::string_view text = length != 0 ? buffer.data() : "";
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
    text = text.substr(0, text.find_last_not_of(" \t") + 1);
    lines.push_back({offset + at, static_cast<uint32_t>(std::max<size_t>(length, 4)), std::string(text)});
    at += lines.back().length;
  }
}

}  // namespace mxv::emulator::loader
