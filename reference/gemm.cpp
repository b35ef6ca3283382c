#include "reference/gemm.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "reference/detail/dot_tile.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/float_environment.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace mxv::reference {
namespace {

constexpr std::size_t kMostK = std::size_t{1} << 24;
constexpr std::size_t kMostOutputs = std::size_t{1} << 32;
constexpr unsigned kMostPartials = 1024;

/// Orders values as numbers, the two zeros being equal. NaNs lie beyond the infinities.
int rank_of(Bf16 x) { return (x.bits & 0x8000) != 0 ? -(x.bits & 0x7FFF) : x.bits; }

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

}  // namespace

void detail::require_multipliable(QuantizedView a, QuantizedView b, unsigned bf16_partials) {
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
  run_on_threads(std::min<std::size_t>(threads != 0 ? threads : usable_cores(), panels), [&](unsigned /*thread*/) {
    for (std::size_t first = next.fetch_add(kTileCols); first < n; first = next.fetch_add(kTileCols)) {
      work(first, std::min(kTileCols, n - first));
    }
  });
}

bool Allowed::accepts(Bf16 value) const {
  if (demand == Demand::unspecified || (demand == Demand::may_overflow && !is_finite(value))) return true;
  if (demand == Demand::nan) return is_nan(value);
  return rank_of(lowest) <= rank_of(value) && rank_of(value) <= rank_of(highest);
}

ExactProduct exact_gemm(QuantizedView a, QuantizedView b, const GemmOptions& options) {
  detail::require_multipliable(a, b, options.bf16_partials);
  const std::size_t m = a.rows();
  const std::size_t n = b.rows();
  if (m != 0 && n > kMostOutputs / m) throw InputError(fmt::format("{}x{} outputs is past the limit of 2^32", m, n));
  ExactProduct product{.nearest = output_matrix<Bf16>(m, n, options.threads),
                       .demand = output_matrix<Demand>(m, n, options.threads),
                       .sums = options.keep_sums ? Matrix<Sums>::uninitialized(m, n) : Matrix<Sums>()};
  const auto add_ends = [&] {
    for (Matrix<Bf16>* end : {&product.lowest, &product.highest}) *end = output_matrix<Bf16>(m, n, options.threads);
  };
  if (!options.omit_equal_ends) add_ends();
  if (m == 0 || n == 0) return product;
  const DefaultFloatEnvironment environment;
  const bool needs_magnitudes = options.keep_sums || options.bf16_partials != 0;
  if (needs_magnitudes || !detail::multiply_whole_rows(a, b, options.threads, product)) {
    if (options.omit_equal_ends) add_ends();
    detail::multiply_by_blocks(a, b, options, product);
  }
  return product;
}

void excuse_nonfinite_rows(MatrixView<Bf16> a, ExactProduct& product) {
  for (std::size_t row = 0; row < a.rows(); ++row) {
    if (!std::ranges::all_of(a.row(row), is_finite)) std::ranges::fill(product.demand.row(row), Demand::unspecified);
  }
}

}  // namespace mxv::reference
