#include "emulator/loader/metadata.hpp"

#include <llvm/BinaryFormat/MsgPackReader.h>
#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <functional>

namespace mxv::emulator::loader {
namespace {

using llvm::msgpack::Object;
using llvm::msgpack::Type;

/// Walks MessagePack as a stream: LLVM's document class aborts on some damaged input.
class Cursor {
 public:
  explicit Cursor(llvm::StringRef blob) : reader_(blob) {}

  uint32_t number() {
    const Object object = next();
    if ((object.Kind != Type::UInt && object.Kind != Type::Int) || object.UInt > UINT32_MAX) throw damaged();
    return static_cast<uint32_t>(object.UInt);
  }
  llvm::StringRef text() { return expect(Type::String).Raw; }

  void elements(const std::function<void()>& read) {
    for (std::size_t left = expect(Type::Array).Length; left > 0; --left) read();
  }
  /// `read` returns false for a key whose value it has not consumed.
  void members(const std::function<bool(llvm::StringRef)>& read) {
    for (std::size_t left = expect(Type::Map).Length; left > 0; --left) {
      if (!read(text())) skip();
    }
  }

 private:
  static LoadError damaged() { return LoadError{"the kernel metadata is damaged"}; }

  Object next() {
    Object object;
    if (!require(reader_.read(object))) throw damaged();
    return object;
  }
  Object expect(Type kind) {
    const Object object = next();
    if (object.Kind != kind) throw damaged();
    return object;
  }
  void skip() {
    for (uint64_t left = 1; left > 0; --left) {
      const Object object = next();
      if (object.Kind == Type::Array) left += object.Length;
      if (object.Kind == Type::Map) left += 2 * object.Length;
    }
  }

  llvm::msgpack::Reader reader_;
};

KernelArgument read_argument(Cursor& cursor) {
  KernelArgument argument;
  cursor.members([&](llvm::StringRef key) {
    if (key == ".offset") {
      argument.offset = cursor.number();
    } else if (key == ".size") {
      argument.size = cursor.number();
    } else if (key == ".value_kind") {
      argument.kind = cursor.text();
    } else {
      return false;
    }
    return true;
  });
  if (uint64_t{argument.offset} + argument.size > 1U << 20) throw LoadError("a kernel argument lies beyond 1 MiB");
  return argument;
}

KernelInfo read_kernel(Cursor& cursor) {
  static const std::map<llvm::StringRef, uint32_t KernelInfo::*> numbers{
      {".kernarg_segment_size", &KernelInfo::kernarg_bytes},
      {".max_flat_workgroup_size", &KernelInfo::max_workgroup_size},
      {".vgpr_count", &KernelInfo::vgprs},
      {".agpr_count", &KernelInfo::agprs},
      {".sgpr_count", &KernelInfo::sgprs},
  };
  KernelInfo kernel;
  cursor.members([&](llvm::StringRef key) {
    if (const auto number = numbers.find(key); number != numbers.end()) {
      kernel.*number->second = cursor.number();
    } else if (key == ".vgpr_spill_count" || key == ".sgpr_spill_count") {
      kernel.spills += cursor.number();
    } else if (key == ".symbol") {
      llvm::StringRef descriptor = cursor.text();
      descriptor.consume_back(".kd");
      kernel.symbol = descriptor;
    } else if (key == ".args") {
      cursor.elements([&] { kernel.arguments.push_back(read_argument(cursor)); });
    } else {
      return false;
    }
    return true;
  });
  kernel.name = readable_name(kernel.symbol);
  return kernel;
}

}  // namespace

std::vector<KernelInfo> read_metadata(const Elf& elf) {
  std::vector<KernelInfo> kernels;
  for (const auto& section : require(elf.sections())) {
    if (section.sh_type != llvm::ELF::SHT_NOTE) continue;
    const auto contents = require(elf.getSectionContents(section));
    const auto notes = std::as_bytes(std::span(contents.data(), contents.size()));
    for (uint64_t at = 0; at < notes.size();) {
      const auto note = read_at<llvm::ELF::Elf64_Nhdr>(notes, at);
      const uint64_t start = at + sizeof note + llvm::alignTo(note.n_namesz, 4);
      at = start + llvm::alignTo(note.n_descsz, 4);
      if (note.n_type != llvm::ELF::NT_AMDGPU_METADATA) continue;
      Cursor cursor(as_text(slice(notes, start, note.n_descsz)));
      cursor.members([&](llvm::StringRef key) {
        if (key != "amdhsa.kernels") return false;
        cursor.elements([&] { kernels.push_back(read_kernel(cursor)); });
        return true;
      });
    }
  }
  return kernels;
}

std::string readable_name(const std::string& symbol) {
  // The demangler recurses, so an absurdly long name could exhaust the stack.
  if (!symbol.starts_with("_Z") || symbol.size() > 4096) return symbol;
  char* demangled = llvm::itaniumDemangle(symbol, /*ParseParams=*/false);
  std::string name = demangled != nullptr ? demangled : symbol;
  std::free(demangled);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) name.erase(at, kAnonymous.size());
  return name;
}

}  // namespace mxv::emulator::loader
