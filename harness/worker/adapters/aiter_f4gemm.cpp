// Launches a code object of aiter's hsa/gfx950/f4gemm folder as aiter's gemm_a4w4_asm does.

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>
#include <fstream>

#include "support/error.hpp"
#include "worker/adapters/adapters.hpp"
#include "worker/devices/library.hpp"

namespace mxv::worker {
namespace {

constexpr const char* kSplitSymbol = "mxv_gemm_a4_split_k";

struct Kernel {
  std::string symbol;
  unsigned tile_m = 0;
  unsigned tile_n = 0;
  bool preshuffled = true;

  /// As aiter's table of these kernels says.
  bool splits_k() const {
    return preshuffled && ((tile_m == 256 && tile_n == 256) || (tile_m == 128 && tile_n == 512));
  }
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
  throw InputError(file +
                   " is damaged, or is no f4gemm of aiter's: no kernel's name ends in its tile, such as _32x128");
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

class AiterF4gemmAdapter : public Adapter {
 public:
  explicit AiterF4gemmAdapter(std::string file) : file_(std::move(file)) {}

  protocol::Loaded load(Device& device, const std::vector<std::string>& /*symbols*/) override {
    kernel_ = find_kernel(file_);
    void* module = nullptr;
    int status = hip("hipModuleLoad", &module, file_.c_str());
    if (status == 0) status = hip("hipModuleGetFunction", &function_, module, kernel_.symbol.c_str());
    if (status != 0) {
      const Activity activity = device.take_activity();
      throw InputError(fmt::format(
          "{} is damaged, or is not for gfx950: {}", file_,
          activity.findings.empty() ? fmt::format("HIP error {}", status) : activity.findings.front().message));
    }
    protocol::Loaded loaded{.exports = {{.symbol = "mxv_gemm_a4", .row_multiple = 32}}};
    if (!kernel_.splits_k()) return loaded;
    loaded.exports.push_back({.symbol = kSplitSymbol,
                              .parameters = {"a_q", "a_scale_sh", "b_q", "b_shuffle", "b_scale_sh", "c", "m", "n", "k"},
                              .bf16_partials = 4,
                              .row_multiple = 32});
    return loaded;
  }

  Returned invoke(const protocol::Request& request, const std::vector<Placed>& buffers, void* /*stream*/) override {
    const unsigned m = request.sizes.at("m");
    const unsigned n = request.sizes.at("n");
    const unsigned k = request.sizes.at("k");
    const unsigned log2_splits = request.symbol != kSplitSymbol ? 0 : (k < 1024 ? 1 : 2);
    const unsigned slice = ((k >> log2_splits) + 255) / 256 * 256;
    // A store is 32 columns wide, and the loop over K has no tail.
    if (n % 32 != 0 || k % 256 != 0 || (log2_splits != 0 && slice == k)) return {.status = protocol::Status::declined};

    enum { a_q, a_scale, b_q, b_shuffle, b_scale, c };
    const auto buffer = [&](int index) { return buffers.at(request.arguments.at(index).value).pointer; };
    // Splits add to C.
    if (log2_splits != 0) hip("hipMemset", buffer(c), 0, std::size_t{2} * n * ((m + 31) / 32 * 32));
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

    arguments.set(0x170, log2_splits);
    auto extra = arguments.extra();
    void* const null = nullptr;
    const int status =
        hip("hipModuleLaunchKernel", function_, (n - 1) / kernel_.tile_n + 1, (m - 1) / kernel_.tile_m + 1,
            (k + slice - 1) / slice, 256U, 1U, 1U, 0U, null, null, extra.data());
    if (status == 0) return {};
    const Finding refused{FindingKind::crash, Severity::error,
                          fmt::format("the launch failed with HIP error {}", status)};
    return {.status = protocol::Status::failed, .activity = {.findings = {refused}}};
  }

  bool holds_nothing_new() const override { return true; }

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

std::unique_ptr<Adapter> aiter_f4gemm_adapter(std::string file) {
  return std::make_unique<AiterF4gemmAdapter>(std::move(file));
}

}  // namespace mxv::worker
