// Finds gfx950 code objects in the containers that compilers put them in.
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>

#include <algorithm>

#include "emulator/loader/llvm_support.hpp"

namespace mxv::emulator {
namespace {

using namespace loader;
using Bytes = std::span<const std::byte>;

constexpr llvm::StringLiteral kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr llvm::StringLiteral kCompressedMagic = "CCOB";
constexpr llvm::StringLiteral kElfMagic = "\177ELF";
constexpr uint64_t kLargestImage = uint64_t{1} << 30;

struct BundleEntry {
  uint64_t offset;
  uint64_t size;
  std::string target;
};

std::vector<BundleEntry> entries_of(Bytes bundle) {
  std::vector<BundleEntry> entries;
  uint64_t at = kBundleMagic.size() + 8;
  for (auto left = read_at<uint64_t>(bundle, kBundleMagic.size()); left > 0; --left) {
    const Bytes id = slice(bundle, at + 24, read_at<uint64_t>(bundle, at + 16));
    entries.push_back({read_at<uint64_t>(bundle, at), read_at<uint64_t>(bundle, at + 8), as_text(id).str()});
    at += 24 + id.size();
  }
  return entries;
}

struct CompressedHeader {
  uint64_t header_size;
  uint64_t total_size;
  uint64_t plain_size;
};

CompressedHeader compressed_header(Bytes bundle) {
  const auto version = read_at<uint16_t>(bundle, 4);
  if (version == 2) return {24, read_at<uint32_t>(bundle, 8), read_at<uint32_t>(bundle, 12)};
  if (version == 3) return {32, read_at<uint64_t>(bundle, 8), read_at<uint64_t>(bundle, 16)};
  throw LoadError(fmt::format("compressed bundles of version {} are not supported", version));
}

std::vector<std::byte> decompress(Bytes bundle) {
  const CompressedHeader header = compressed_header(bundle);
  if (header.plain_size > kLargestImage) throw LoadError("the compressed bundle claims to hold over 1 GiB");
  const auto packed =
      llvm::arrayRefFromStringRef(as_text(slice(bundle, header.header_size, header.total_size - header.header_size)));
  std::vector<std::byte> plain(header.plain_size);
  std::size_t size = plain.size();
  auto* out = reinterpret_cast<uint8_t*>(plain.data());
  require(read_at<uint16_t>(bundle, 6) == 0 ? llvm::compression::zlib::decompress(packed, out, size)
                                            : llvm::compression::zstd::decompress(packed, out, size));
  return plain;
}

uint64_t elf_size(Bytes image) {
  const auto header = read_at<llvm::ELF::Elf64_Ehdr>(image, 0);
  uint64_t end = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const auto section = read_at<llvm::ELF::Elf64_Shdr>(image, header.e_shoff + uint64_t{index} * header.e_shentsize);
    if (section.sh_type != llvm::ELF::SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  return end;
}

uint64_t image_size(Bytes image) {
  const llvm::StringRef text = as_text(image);
  if (text.starts_with(kElfMagic)) return elf_size(image);
  if (text.starts_with(kCompressedMagic)) return compressed_header(image).total_size;
  if (!text.starts_with(kBundleMagic)) throw LoadError("it is neither a code object nor an offload bundle");
  uint64_t end = kBundleMagic.size() + 8;
  for (const BundleEntry& entry : entries_of(image)) end = std::max(end, entry.offset + entry.size);
  return end;
}

class Collector {
 public:
  void add_file(Bytes file) {
    if (!as_text(file).starts_with(kElfMagic)) return add_bundle(file);
    // LLVM wants an ELF file aligned.
    std::vector<std::byte> copy(file.begin(), file.end());
    const Elf elf = require(Elf::create(as_text(copy)));
    if (elf.getHeader().e_machine != llvm::ELF::EM_AMDGPU) return add_host_file(elf);
    const unsigned processor = elf.getHeader().e_flags & llvm::ELF::EF_AMDGPU_MACH;
    if (processor == llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX950) {
      found_.push_back(std::move(copy));
    } else {
      others_ += fmt::format(" AMD processor {:#x}", processor);
    }
  }

  std::vector<std::vector<std::byte>> take() {
    if (!found_.empty()) return std::move(found_);
    throw LoadError(others_.empty() ? "it holds no GPU code" : "it holds no gfx950 code, only code for" + others_);
  }

 private:
  void add_bundle(Bytes bundle) {
    bundle = slice(bundle, 0, image_size(bundle));
    std::vector<std::byte> plain;
    if (as_text(bundle).starts_with(kCompressedMagic)) bundle = plain = decompress(bundle);
    for (const BundleEntry& entry : entries_of(bundle)) {
      const Bytes payload = slice(bundle, entry.offset, entry.size);
      if (payload.empty()) continue;
      if (llvm::StringRef(entry.target).contains("-gfx950")) {
        found_.emplace_back(payload.begin(), payload.end());
      } else {
        others_ += " " + entry.target;
      }
    }
  }

  // The section holds one bundle for each translation unit, with zeros between.
  void add_host_file(const Elf& elf) {
    for (const auto& section : require(elf.sections())) {
      if (require(elf.getSectionName(section)) != ".hip_fatbin") continue;
      const auto contents = require(elf.getSectionContents(section));
      Bytes rest = std::as_bytes(std::span(contents.data(), contents.size()));
      while (true) {
        rest = rest.subspan(std::min(rest.size(), as_text(rest).find_first_not_of('\0')));
        if (rest.empty()) break;
        add_bundle(rest);
        rest = rest.subspan(image_size(rest));
      }
    }
  }

  std::vector<std::vector<std::byte>> found_;
  std::string others_;
};

}  // namespace

Bytes image_at(const void* image) {
  const Bytes unbounded(static_cast<const std::byte*>(image), kLargestImage);
  return slice(unbounded, 0, image_size(unbounded));
}

std::vector<std::vector<std::byte>> code_objects_in(Bytes file) {
  Collector collector;
  collector.add_file(file);
  return collector.take();
}

}  // namespace mxv::emulator
