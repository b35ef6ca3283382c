#include "reference/gemm.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "reference/detail/dot_tile.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/float_environment.hpp"
#include "support/error.hpp"
#include "support/memory.hpp"
#include "support/threads.hpp"

namespace mxv::reference {
namespace {

constexpr std::size_t kMostK = std::size_t{1} << 24;
constexpr std::size_t kMostOutputs = std::size_t{1} << 32;

/// A large matrix gets its pages in a few calls on all threads, at half the cost of faults. Huge pages would be cheaper
/// still on bare metal, but several times dearer in a virtual machine that gives its free memory back.
template <class T>
Matrix<T> output_matrix(std::size_t rows, std::size_t cols, [[maybe_unused]] unsigned threads) {
  auto matrix = Matrix<T>::uninitialized(rows, cols);
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t kMostRecycledByMalloc = std::size_t{4} << 20;
  constexpr std::uintptr_t kPage = 4096;
  if (matrix.size() * sizeof(T) <= kMostRecycledByMalloc) return matrix;
  detail::for_each_panel(rows, threads, [&](std::size_t first, std::size_t count) {
    const auto start = reinterpret_cast<std::uintptr_t>(&matrix(first, 0));
    madvise(reinterpret_cast<void*>(start / kPage * kPage), start % kPage + count * cols * sizeof(T),
            MADV_POPULATE_WRITE);
  });
#endif
  return matrix;
}

template <class Value>
Product<Value> product_without_ends(QuantizedView a, QuantizedView b, const GemmOptions& options) {
  const std::size_t m = a.rows();
  const std::size_t n = b.rows();
  if (m != 0 && n > kMostOutputs / m) throw InputError(fmt::format("{}x{} outputs is past the limit of 2^32", m, n));
  const std::size_t per_output = 3 * sizeof(Value) + sizeof(Demand) + (options.keep_sums ? sizeof(Sums) : 0);
  const std::size_t unpacked = (std::is_same_v<Value, Bf16> ? 2 * m : 4 * (m + n)) * a.k();
  require_memory(static_cast<double>(m * n * per_output + unpacked), fmt::format("a {}x{}x{} product", m, n, a.k()));
  return {.nearest = output_matrix<Value>(m, n, options.threads),
          .demand = output_matrix<Demand>(m, n, options.threads),
          .sums = options.keep_sums ? Matrix<Sums>::uninitialized(m, n) : Matrix<Sums>()};
}

template <class Value>
void add_ends(Product<Value>& product, unsigned threads) {
  for (Matrix<Value>* end : {&product.lowest, &product.highest})
    *end = output_matrix<Value>(product.nearest.rows(), product.nearest.cols(), threads);
}

template <class To, class From, class Convert>
Product<To> converted(Product<From> product, Convert convert) {
  const auto all = [&](Matrix<From> from) {
    auto to = Matrix<To>::uninitialized(from.rows(), from.cols());
    std::ranges::transform(from.flat(), to.data(), convert);
    return to;
  };
  return {all(std::move(product.nearest)), all(std::move(product.lowest)), all(std::move(product.highest)),
          std::move(product.demand), std::move(product.sums)};
}

/// Orders values as numbers, the two zeros being equal, even if the caller flushes subnormals. NaNs lie beyond the
/// infinities.
std::int32_t rank_of(float x) {
  const auto bits = std::bit_cast<std::int32_t>(x);
  return bits < 0 ? -(bits & INT32_MAX) : bits;
}

}  // namespace

void detail::require_multipliable(QuantizedView a, QuantizedView b, unsigned bf16_partials, const Epilogue& epilogue) {
  if (!b.format->scaled || *a.format == kF32 || epilogue.output->scaled)
    throw InputError(
        fmt::format("{} by {} to {} is not supported", a.format->name, b.format->name, epilogue.output->name));
  if (!epilogue.bias.empty() && epilogue.bias.size() != b.rows())
    throw InputError(fmt::format("the bias has {} elements, but N is {}", epilogue.bias.size(), b.rows()));
  require_consistent(a, "A");
  require_consistent(b, "B");
  if (a.k() != b.k()) throw InputError(fmt::format("A has K = {}, but B has K = {}", a.k(), b.k()));
  if (a.k() == 0 || a.k() > kMostK) throw InputError(fmt::format("K is {}; it must be from 32 to {}", a.k(), kMostK));
  if (bf16_partials > kMostPartials) {
    throw InputError(fmt::format("{} partial sums in bf16 is past the limit of {}", bf16_partials, kMostPartials));
  }
}

void detail::for_each_panel(std::size_t n, unsigned threads,
                            const std::function<void(std::size_t, std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const std::size_t panels = (n + kTileCols - 1) / kTileCols;
  run_on_threads(std::min<std::size_t>(thread_count(threads), panels), [&](unsigned /*thread*/) {
    for (std::size_t first = next.fetch_add(kTileCols); first < n; first = next.fetch_add(kTileCols)) {
      work(first, std::min(kTileCols, n - first));
    }
  });
}

template <class Value>
bool Interval<Value>::accepts(Value value) const {
  const float x = to_float(value);
  if (demand == Demand::unspecified || (demand == Demand::may_overflow && !std::isfinite(x))) return true;
  if (demand == Demand::nan) return std::isnan(x);
  return rank_of(to_float(lowest)) <= rank_of(x) && rank_of(x) <= rank_of(to_float(highest));
}

template struct Interval<Bf16>;
template struct Interval<float>;

ExactProduct exact_gemm(QuantizedView a, QuantizedView b, const GemmOptions& options) {
  if (!detail::both_fp4(a, b))
    return converted<Bf16>(gemm_bounds(a, b, {}, options), [](float x) { return to_bf16(x); });
  detail::require_multipliable(a, b, options.bf16_partials);
  ExactProduct product = product_without_ends<Bf16>(a, b, options);
  if (!options.omit_equal_ends) add_ends(product, options.threads);
  if (product.nearest.size() == 0) return product;
  const DefaultFloatEnvironment environment;
  const bool needs_magnitudes = options.keep_sums || options.bf16_partials != 0;
  if (needs_magnitudes || !detail::multiply_whole_rows(a, b, options.threads, product)) {
    if (options.omit_equal_ends) add_ends(product, options.threads);
    detail::multiply_by_blocks(a, b, options, product);
  }
  return product;
}

Product<float> gemm_bounds(QuantizedView a, QuantizedView b, const Epilogue& epilogue, const GemmOptions& options) {
  detail::require_multipliable(a, b, options.bf16_partials, epilogue);
  if (detail::both_fp4(a, b) && *epilogue.output == kBf16 && epilogue.bias.empty())
    return converted<float>(exact_gemm(a, b, options), [](Bf16 x) { return to_float(x); });
  Product<float> product = product_without_ends<float>(a, b, options);
  add_ends(product, options.threads);
  const DefaultFloatEnvironment environment;
  detail::multiply_any_formats(a, b, epilogue, options, product);
  return product;
}

}  // namespace mxv::reference
