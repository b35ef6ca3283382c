#include "emulator/loader/disassembler.hpp"

#include <llvm-c/Disassembler.h>

#include <algorithm>
#include <array>
#include <cstring>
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

// LLVM 22 takes only a VGPR as an MFMA's scale, and says so in a comment after any other. The hardware takes them.
std::string without_objections(std::string_view line) {
  std::string text(line);
  if (!text.starts_with("v_mfma_scale_")) return text;
  for (std::size_t open = 0; (open = text.find("/*Invalid")) != std::string::npos;)
    text.erase(open, text.find("*/", open) + 2 - open);
  return text;
}

// LLVM 22 crashes on a literal operand that has no bytes left to come from. So it always gets a full window, and never
// a scaled MFMA that names a literal: that instruction fills the window by itself.
using Window = std::array<uint32_t, 4>;

bool is_scaled_mfma_with_literal(const Window& words) {
  constexpr uint32_t kScalePrefix = 0xD3AC;
  constexpr uint32_t kLiteral = 255;
  bool found = false;
  for (const uint32_t sources : {words[1], words[3]}) {
    for (const unsigned shift : {0, 9, 18}) found |= (sources >> shift & 0x1FF) == kLiteral;
  }
  return found && words[0] >> 16 == kScalePrefix;
}

}  // namespace

void disassemble(std::span<const std::byte> code, uint64_t offset, std::vector<DisassembledLine>& lines) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static LLVMDisasmContextRef context = create_disassembler();

  std::array<char, 512> buffer{};
  for (std::size_t at = 0; at + 4 <= code.size();) {
    Window window{};
    std::memcpy(window.data(), &code[at], std::min(sizeof window, code.size() - at));
    std::size_t length = is_scaled_mfma_with_literal(window)
                             ? 0
                             : LLVMDisasmInstruction(context, reinterpret_cast<uint8_t*>(window.data()), sizeof window,
                                                     offset + at, buffer.data(), buffer.size());
    if (length > code.size() - at) length = 0;
    std::string_view text = length != 0 ? buffer.data() : "";
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
    text = text.substr(0, text.find_last_not_of(" \t") + 1);
    lines.push_back({offset + at, static_cast<uint32_t>(std::max<std::size_t>(length, 4)), without_objections(text)});
    at += lines.back().length;
  }
}

}  // namespace mxv::emulator::loader
