// Launches a code object of aiter's hsa/gfx950/f4gemm folder as aiter's gemm_a4w4_asm does, without split-K.

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>
#include <fstream>

#include "check/native/subjects.hpp"
#include "check/worker/library.hpp"

namespace mxv::check {
namespace {

struct Kernel {
  std::string symbol;
  unsigned tile_m = 0;
  unsigned tile_n = 0;
  bool preshuffled = true;
};

/// A symbol ends in its tile, as _ZN5aiter41f4gemm_bf16_per1x32Fp4_BpreShuffle_32x128E does.
std::optional<Kernel> kernel_named(const std::string& symbol) {
  Kernel kernel{.symbol = symbol, .preshuffled = symbol.find("noBpreShuffle") == std::string::npos};
  const char* end = symbol.data() + symbol.size();
  const char* cross = std::from_chars(symbol.data() + (symbol.rfind('_') + 1), end, kernel.tile_m).ptr;
  if (*cross == 'x') std::from_chars(cross + 1, end, kernel.tile_n);
  return kernel.tile_m > 0 && kernel.tile_n > 0 ? std::optional(kernel) : std::nullopt;
}

/// HIP cannot list a module's kernels, but each has a descriptor, SYMBOL.kd, in the file's string table.
Kernel find_kernel(const std::string& file) {
  std::ifstream stream(file, std::ios::binary);
  constexpr std::string_view kSuffix = ".kd";
  for (std::string text; std::getline(stream, text, '\0');) {
    if (!text.ends_with(kSuffix)) continue;
    if (const auto kernel = kernel_named(text.substr(0, text.size() - kSuffix.size()))) return *kernel;
  }
  throw CannotCheck("no entry point: no kernel's name ends in its tile, such as _32x128, as aiter's f4gemm names do");
}

/// Each argument starts a 16-byte slot.
class Arguments {
 public:
  template <class T>
  void set(std::size_t offset, T value) {
    std::memcpy(bytes_.data() + offset, static_cast<const void*>(&value), sizeof value);
  }

  /// What hipModuleLaunchKernel takes as `extra`: the buffer, its size, and the end.
  std::array<void*, 5> extra() {
    return {reinterpret_cast<void*>(1), bytes_.data(), reinterpret_cast<void*>(2), &size_, reinterpret_cast<void*>(3)};
  }

 private:
  std::array<std::byte, 384> bytes_{};
  std::size_t size_ = bytes_.size();
};

class AiterF4gemmSubject : public Subject {
 public:
  explicit AiterF4gemmSubject(std::string file) : file_(std::move(file)) {}

  Loaded load(Device& /*device*/) override {
    kernel_ = find_kernel(file_);
    void* module = nullptr;
    int status = hip("hipModuleLoad", &module, file_.c_str());
    if (status == 0) status = hip("hipModuleGetFunction", &function_, module, kernel_.symbol.c_str());
    if (status != 0) throw CannotCheck(fmt::format("the code object did not load for gfx950 (HIP error {})", status));
    return {.entries = {Entry::gemm_a4}};
  }

  Returned invoke(const Invocation& invocation) override {
    const unsigned m = invocation.m;
    const unsigned n = invocation.n;
    const unsigned k = invocation.k;
    // A store is 32 columns wide, and the loop over K has no tail.
    if (n % 32 != 0 || k % 256 != 0) return {.status = Returned::Status::declined};

    enum { a_q, a_scale, b_q, b_shuffle, b_scale, c };
    const auto buffer = [&](int index) { return invocation.arguments.at(index).pointer; };
    Arguments arguments;
    arguments.set(0x000, buffer(c));
    arguments.set(0x020, buffer(a_q));
    arguments.set(0x030, buffer(kernel_.preshuffled ? b_shuffle : b_q));
    arguments.set(0x040, 1.0F);  // alpha
    arguments.set(0x080, n);     // The row strides of C, A and B, in elements.
    arguments.set(0x0a0, k);
    arguments.set(0x0c0, k);
    arguments.set(0x0e0, m);
    arguments.set(0x0f0, n);
    arguments.set(0x100, k);
    arguments.set(0x110, buffer(a_scale));
    arguments.set(0x120, buffer(b_scale));
    arguments.set(0x130, k / 32);  // The row strides of the scales.
    arguments.set(0x150, k / 32);

    auto extra = arguments.extra();
    void* const null = nullptr;
    const int status = hip("hipModuleLaunchKernel", function_, (n - 1) / kernel_.tile_n + 1,
                           (m - 1) / kernel_.tile_m + 1, 1U, 256U, 1U, 1U, 0U, null, null, extra.data());
    if (status == 0) return {};
    const Finding refused{FindingKind::crash, Severity::error,
                          fmt::format("the launch failed with HIP error {}", status)};
    return {.status = Returned::Status::failed, .activity = {.findings = {refused}}};
  }

 private:
  template <class... Args>
  static int hip(const char* name, Args... arguments) {
    return require_function<int(Args...)>(RTLD_DEFAULT, name)(arguments...);
  }

  std::string file_;
  Kernel kernel_;
  void* function_ = nullptr;
};

}  // namespace

std::unique_ptr<Subject> aiter_f4gemm_subject(std::string file) {
  return std::make_unique<AiterF4gemmSubject>(std::move(file));
}

}  // namespace mxv::check
