#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace mxv::emulator {

class Memory;
class Program;

/// The image is damaged, or holds no gfx950 code.
class LoadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct KernelArgument {
  uint32_t offset = 0;
  uint32_t size = 0;
  /// The metadata's `.value_kind`, such as "global_buffer" or "hidden_block_count_x".
  std::string kind;

  bool hidden() const { return kind.starts_with("hidden_"); }
};

/// A kernel's metadata and descriptor.
struct KernelInfo {
  std::string symbol;
  /// Demangled, without return type and parameters.
  std::string name;
  std::vector<KernelArgument> arguments;
  uint32_t kernarg_bytes = 0;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t max_workgroup_size = 1024;
  uint32_t vgprs = 0;
  uint32_t agprs = 0;
  uint32_t sgprs = 0;
  uint32_t spills = 0;

  /// Offsets in the loaded image.
  uint64_t entry = 0;
  uint64_t end = 0;
  uint32_t rsrc1 = 0;
  uint32_t rsrc2 = 0;
  uint32_t rsrc3 = 0;
  uint16_t properties = 0;
  uint16_t preload = 0;

  /// Where waves start. Preloading arguments skips a prologue that is there for older firmware.
  uint64_t start() const { return entry + ((preload & 0x7F) != 0 ? 256 : 0); }
};

/// The bytes of the code object or bundle that starts at `image`, for HIP calls that give no size. Throws LoadError.
std::span<const std::byte> image_at(const void* image);

/// The gfx950 code objects in a file: itself, a bundle's, or those of a host library. Throws LoadError.
std::vector<std::vector<std::byte>> code_objects_in(std::span<const std::byte> file);

/// One code object, mapped into device memory.
class Module {
 public:
  /// `image` is a code object, or a bundle that holds one.
  Module(std::span<const std::byte> image, Memory& memory);
  ~Module();

  const std::vector<KernelInfo>& kernels() const;
  /// The functions that kernels may call. Only their names and offsets are set.
  const std::vector<KernelInfo>& functions() const;
  /// Null if there is none of that symbol.
  const KernelInfo* find_kernel(std::string_view symbol) const;
  /// A device or constant variable; empty if there is none of that symbol.
  std::span<std::byte> find_variable(std::string_view symbol) const;

  /// The decoded code.
  Program& program();
  /// Of its file.
  std::size_t hash() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mxv::emulator
