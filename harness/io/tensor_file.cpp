#include "io/tensor_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/context.hpp"
#include "io/formats/formats.hpp"
#include "support/atomic_file.hpp"

namespace mxv::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::size_t kMostMetaBytes = 4096;

/// None if the content starts like no format that we know.
std::optional<TensorFile> read_known_format(const Source& content) {
  const Bytes head = content.head(64);
  const std::string_view start = head.text();
  if (start.starts_with("\x93NUMPY")) return TensorFile{.format = "npy", .entries = {read_npy(content, content, "")}};
  if (start.starts_with("GGUF")) return TensorFile{.format = "GGUF", .entries = read_gguf(content)};
  // This comes before zip because a header's length can spell "PK".
  if (start.size() > 8 && start.substr(4, 5) == "\0\0\0\0{"sv)
    return TensorFile{.format = "safetensors", .entries = read_safetensors(content)};
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    const std::vector<ZipMember> members = read_zip(content);
    if (is_torch_archive(members)) return TensorFile{.format = "PyTorch", .entries = read_torch_archive(members)};
    return TensorFile{.format = "npz", .entries = read_npz(members)};
  }
  if (start.starts_with("version https://git-lfs"))
    throw InputError("it is a Git LFS pointer, not the data; run git lfs pull");
  if (start.starts_with("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46")) {
    throw InputError("it is in the format of PyTorch before 1.6; load it and save it again with torch.save");
  }
  return std::nullopt;
}

TensorFile read_raw(const fs::path& path, const Source& content, RawFormat raw) {
  std::vector<fs::path> files;
  const fs::path meta = fs::path(path).replace_extension(".meta");
  if ((!raw.dtype || !raw.shape) && meta != path && fs::exists(meta)) {
    const RawFormat told =
        about(meta.string(), [&] { return parse_dump_meta(Source::of_file(meta).head(kMostMetaBytes).text()); });
    raw = {raw.dtype ? raw.dtype : told.dtype, raw.shape ? raw.shape : told.shape};
    files.push_back(meta);
  }
  if (!raw.dtype || !raw.shape) {
    throw InputError(
        fmt::format("it is not safetensors, .npy, .npz, .pt or GGUF. If it is raw bytes, give their type "
                    "and shape: --dtype and --raw-shape, or {}:bf16:4x512",
                    path.filename().string()));
  }
  return {.format = "raw", .entries = {entry_of("", Tensor(*raw.dtype, *raw.shape, content))}, .files = files};
}

TensorFile read_file(const fs::path& path, const RawFormat& raw) {
  const Source content = Source::of_file(path);
  if (content.size() == 0) throw InputError("it is empty");
  // Raw bytes can start like anything, so a description that fits them exactly comes first.
  if (raw.dtype && raw.shape && checked_product(element_count(*raw.shape), size_of(*raw.dtype)) == content.size()) {
    return read_raw(path, content, raw);
  }
  if (auto known = read_known_format(content)) return std::move(*known);
  if (path.extension() == ".safetensors") return {.format = "safetensors", .entries = read_safetensors(content)};
  for (const std::string_view extension : {".npy", ".npz", ".pt", ".pth", ".gguf"}) {
    if (path.extension() == extension)
      throw InputError(fmt::format("it is damaged, or not a {} file: its first bytes are wrong", extension));
  }
  return read_raw(path, content, raw);
}

TensorFile sorted_by_name(TensorFile file) {
  std::ranges::sort(file.entries, {}, &TensorEntry::name);
  const auto twice = std::ranges::adjacent_find(file.entries, {}, &TensorEntry::name);
  if (twice != file.entries.end())
    throw InputError(fmt::format("it holds two tensors called '{}'", printable_name(twice->name)));
  return file;
}

Pieces encode(const fs::path& path, const std::vector<NamedTensor>& tensors, const Metadata& metadata) {
  if (path.extension() == ".npy") {
    if (tensors.size() == 1) return encode_npy(tensors.front().tensor);
    throw InputError(fmt::format("a .npy file holds one tensor, and there are {}; name a .safetensors or .npz file",
                                 tensors.size()));
  }
  if (path.extension() == ".npz") {
    std::vector<std::pair<std::string, Pieces>> members;
    members.reserve(tensors.size());
    for (const auto& [name, tensor] : tensors) members.emplace_back(name + ".npy", encode_npy(tensor));
    return encode_zip(members);
  }
  for (const std::string_view extension : {".pt", ".pth", ".gguf"}) {
    if (path.extension() == extension)
      throw InputError(fmt::format("we do not write {} files; name a .safetensors, .npy or .npz file", extension));
  }
  return encode_safetensors(tensors, metadata);
}

}  // namespace

const Tensor& TensorEntry::load() const {
  if (!fault.empty()) throw InputError(fault);
  if (dtype == DType::other) throw InputError(fmt::format("its type is not one that we read: {}", note));
  return data;
}

const TensorEntry* TensorFile::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(entries, name, std::less<>(), &TensorEntry::name);
  return found == entries.end() || found->name != name ? nullptr : &*found;
}

const TensorEntry& TensorFile::entry(std::string_view name) const {
  if (const TensorEntry* found = find(name)) return *found;
  throw InputError(fmt::format("there is no tensor '{}'; it holds {}", printable_name(name), some_names(name)));
}

std::string TensorFile::some_names(std::string_view like) const {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string_view> names;
  for (const bool similar : {true, false}) {
    for (const TensorEntry& entry : entries) {
      if ((entry.name.find(like) != std::string::npos) == similar) names.emplace_back(entry.name);
    }
  }
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i)
    list += (i == 0 ? "" : ", ") + printable_name(names[i]);
  if (names.size() > kMostListed)
    list += fmt::format(" and {} more, which `mxverify inspect` lists", names.size() - kMostListed);
  return names.empty() ? "nothing" : list;
}

TensorFile read_tensor_file(const Source& content) {
  auto known = read_known_format(content);
  if (!known) throw InputError("it is not safetensors, .npy, .npz, .pt or GGUF");
  return sorted_by_name(std::move(*known));
}

TensorFile open_tensor_file(const fs::path& path, const RawFormat& raw) {
  return about(path.string(), [&] {
    const bool is_checkpoint = fs::is_directory(path) || path.string().ends_with(".index.json");
    TensorFile file = sorted_by_name(is_checkpoint ? open_checkpoint(path) : read_file(path, raw));
    file.path = path;
    file.files.push_back(path);
    return file;
  });
}

void write_tensor_file(const fs::path& path, const std::vector<NamedTensor>& tensors, const Metadata& metadata) {
  const Pieces pieces = about(path.string(), [&] { return encode(path, tensors, metadata); });
  AtomicFile file(path);
  for (const Bytes& piece : pieces) file.write(piece.span);
  file.commit();
}

}  // namespace mxv::io
