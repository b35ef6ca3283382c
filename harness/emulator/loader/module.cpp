#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "emulator/loader/disassembler.hpp"
#include "emulator/loader/metadata.hpp"
#include "emulator/memory.hpp"

namespace mxv::emulator {

using namespace loader;

namespace {

constexpr uint64_t kLargestMapping = uint64_t{8} << 30;
// Each decoded instruction takes several hundred bytes.
constexpr uint64_t kMostCodeBytes = uint64_t{16} << 20;

struct Symbol {
  uint64_t offset;
  uint64_t size;
  bool function;
};

}  // namespace

struct Module::State {
  std::vector<std::byte> file;
  std::size_t hash = 0;
  std::span<std::byte> image;
  std::map<std::string, Symbol, std::less<>> symbols;
  std::vector<std::span<const std::byte>> code;
  std::vector<KernelInfo> kernels;
  std::vector<KernelInfo> functions;
  std::optional<Program> program;

  uint64_t base() const { return reinterpret_cast<uint64_t>(image.data()); }
  uint64_t offset_of(std::span<const std::byte> part) const { return part.data() - image.data(); }

  void map_segments(const Elf& elf, Memory& memory);
  void read_sections(const Elf& elf);
  void relocate(const Elf& elf, const Elf::Elf_Shdr& section) const;
  void read_descriptor(KernelInfo& kernel) const;
  uint64_t end_of_function(uint64_t entry) const;
};

void Module::State::map_segments(const Elf& elf, Memory& memory) {
  uint64_t size = 0;
  for (const auto& segment : require(elf.program_headers())) {
    if (segment.p_type != llvm::ELF::PT_LOAD) continue;
    if (segment.p_vaddr > kLargestMapping || segment.p_memsz > kLargestMapping || segment.p_filesz > segment.p_memsz) {
      throw LoadError("a segment of the code object has an absurd size or address");
    }
    size = std::max<uint64_t>(size, segment.p_vaddr + segment.p_memsz);
  }
  // Scalar loads may be widened past the last constant.
  const Allocation* allocation = memory.allocate(size + 64, "the module's variables", /*sparse=*/true);
  if (allocation == nullptr) throw LoadError("there is no memory for the code object");
  image = {allocation->data, size};
  allocation->is_as_loaded = true;
  for (const auto& segment : require(elf.program_headers())) {
    if (segment.p_type != llvm::ELF::PT_LOAD) continue;
    std::ranges::copy(slice(file, segment.p_offset, segment.p_filesz), image.data() + segment.p_vaddr);
  }
}

void Module::State::read_sections(const Elf& elf) {
  uint64_t code_bytes = 0;
  for (const auto& section : require(elf.sections())) {
    if ((section.sh_flags & llvm::ELF::SHF_EXECINSTR) != 0) {
      if (!code.empty() && section.sh_addr < offset_of(code.back()) + code.back().size()) {
        throw LoadError("the code object's code sections overlap or are out of order");
      }
      code.push_back(slice(image, section.sh_addr, section.sh_size));
      code_bytes += section.sh_size;
    }
    if (section.sh_type == llvm::ELF::SHT_RELA && (section.sh_flags & llvm::ELF::SHF_ALLOC) != 0) {
      relocate(elf, section);
    }
    if (section.sh_type != llvm::ELF::SHT_SYMTAB && section.sh_type != llvm::ELF::SHT_DYNSYM) continue;
    const llvm::StringRef names = require(elf.getStringTableForSymtab(section));
    for (const auto& symbol : require(elf.symbols(&section))) {
      if (symbol.isUndefined() || symbol.isAbsolute()) continue;
      symbols[require(symbol.getName(names)).str()] = {symbol.st_value, symbol.st_size,
                                                       symbol.getType() == llvm::ELF::STT_FUNC};
    }
  }
  if (code_bytes > kMostCodeBytes) throw LoadError("the code object has over 16 MiB of code");
}

void Module::State::relocate(const Elf& elf, const Elf::Elf_Shdr& section) const {
  for (const auto& relocation : require(elf.relas(section))) {
    uint64_t value = base() + relocation.r_addend;
    const uint32_t type = relocation.getType(false);
    if (type == llvm::ELF::R_AMDGPU_ABS64) {
      const auto* table = require(elf.getSection(section.sh_link));
      const auto* symbol = require(elf.getEntry<Elf::Elf_Sym>(*table, relocation.getSymbol(false)));
      if (symbol->isUndefined()) {
        const llvm::StringRef name = require(symbol->getName(require(elf.getStringTableForSymtab(*table))));
        throw LoadError(fmt::format("the code object needs the undefined symbol {}", readable_name(name.str())));
      }
      value += symbol->st_value;
    } else if (type != llvm::ELF::R_AMDGPU_RELATIVE64) {
      throw LoadError(fmt::format("relocations of type {} are not supported", type));
    }
    std::memcpy(image.data() + offset_of(slice(image, relocation.r_offset, sizeof value)), &value, sizeof value);
  }
}

// Hand-written assembly often gives its symbols no size.
uint64_t Module::State::end_of_function(uint64_t entry) const {
  uint64_t end = entry;
  for (const auto section : code) {
    if (entry - offset_of(section) < section.size()) end = offset_of(section) + section.size();
  }
  for (const auto& [name, symbol] : symbols) {
    if (!symbol.function) continue;
    if (symbol.offset == entry && symbol.size != 0) end = std::min(end, entry + symbol.size);
    if (symbol.offset > entry) end = std::min(end, symbol.offset);
  }
  return end;
}

void Module::State::read_descriptor(KernelInfo& kernel) const {
  const auto symbol = symbols.find(kernel.symbol + ".kd");
  if (symbol == symbols.end()) throw LoadError(fmt::format("the kernel {} has no descriptor", kernel.name));
  const auto descriptor = slice(image, symbol->second.offset, 64);
  kernel.lds_bytes = read_at<uint32_t>(descriptor, 0);
  kernel.scratch_bytes = read_at<uint32_t>(descriptor, 4);
  kernel.kernarg_bytes = std::max(kernel.kernarg_bytes, read_at<uint32_t>(descriptor, 8));
  kernel.entry = symbol->second.offset + read_at<uint64_t>(descriptor, 16);
  kernel.end = end_of_function(kernel.entry);
  kernel.rsrc3 = read_at<uint32_t>(descriptor, 44);
  kernel.rsrc1 = read_at<uint32_t>(descriptor, 48);
  kernel.rsrc2 = read_at<uint32_t>(descriptor, 52);
  kernel.properties = read_at<uint16_t>(descriptor, 56);
  kernel.preload = read_at<uint16_t>(descriptor, 58);
}

Module::Module(std::span<const std::byte> image, Memory& memory) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.file = std::move(code_objects_in(image).front());
  state.hash = std::hash<std::string_view>()(as_text(state.file));
  const Elf elf = require(Elf::create(as_text(state.file)));
  if (elf.getHeader().e_type != llvm::ELF::ET_DYN) throw LoadError("the code object has not been linked");
  state.map_segments(elf, memory);
  state.read_sections(elf);
  state.kernels = read_metadata(elf);
  for (KernelInfo& kernel : state.kernels) state.read_descriptor(kernel);
  for (const auto& [name, symbol] : state.symbols) {
    if (!symbol.function || find_kernel(name) != nullptr) continue;
    state.functions.push_back({.symbol = name,
                               .name = readable_name(name),
                               .entry = symbol.offset,
                               .end = state.end_of_function(symbol.offset)});
  }
}

Module::~Module() = default;

std::size_t Module::hash() const { return state_->hash; }

const std::vector<KernelInfo>& Module::kernels() const { return state_->kernels; }

const std::vector<KernelInfo>& Module::functions() const { return state_->functions; }

const KernelInfo* Module::find_kernel(std::string_view symbol) const {
  const auto found = std::ranges::find(state_->kernels, symbol, &KernelInfo::symbol);
  return found != state_->kernels.end() ? &*found : nullptr;
}

std::span<std::byte> Module::find_variable(std::string_view symbol) const {
  const auto found = state_->symbols.find(symbol);
  if (found == state_->symbols.end() || found->second.function) return {};
  const auto bytes = slice(state_->image, found->second.offset, found->second.size);
  return state_->image.subspan(state_->offset_of(bytes), bytes.size());
}

Program& Module::program() {
  State& state = *state_;
  if (!state.program) {
    std::vector<DisassembledLine> lines;
    for (const auto section : state.code) disassemble(section, state.offset_of(section), lines);
    std::vector<Variable> variables;
    for (const auto& [name, symbol] : state.symbols) {
      if (!symbol.function && symbol.size != 0) variables.push_back({readable_name(name), symbol.offset, symbol.size});
    }
    state.program.emplace(std::move(lines), state.base(), source_lookup(state.file), std::move(variables));
  }
  return *state.program;
}

}  // namespace mxv::emulator
