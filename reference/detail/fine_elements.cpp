#include "reference/detail/fine_elements.hpp"

#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

constexpr std::size_t kStripRows = 16;

struct StripSums {
  std::array<double, kStripRows> sums;
  std::array<double, kStripRows> magnitudes;
};

/// Multiplies the fine elements of some rows by one strip of rows of the other operand.
void add_strip(std::span<const FineElements::Row> fine, const SplitRows& other, std::size_t first_row, std::size_t rows,
               Elements elements, StripSums* totals) {
  alignas(64) std::array<float, kRun * kStripRows> strip;
  const std::size_t k = other.integers.cols();
  for (std::size_t run = 0; run * kRun < k; ++run) {
    fill_strip<kStripRows>(other, first_row, rows, run * kRun, std::min(kRun, k - run * kRun), false, elements,
                           strip.data());
    for (std::size_t row = 0; row < fine.size(); ++row) {
      StripSums total = totals[row];
      for (std::size_t index = fine[row].starts[run]; index < fine[row].starts[run + 1]; ++index) {
        const auto [place, value] = fine[row].elements[index];
#pragma GCC unroll 16
        for (std::size_t i = 0; i < kStripRows; ++i) {
          const double term = double{value} * strip[place * kStripRows + i];
          total.sums[i] += term;
          total.magnitudes[i] += std::abs(term);
        }
      }
      totals[row] = total;
    }
  }
}

/// Calls `add(row of fine, row of other, sum, magnitude)`, counting both from the first.
template <class Add>
void add_side(std::span<const FineElements::Row> fine, const SplitRows& other, std::size_t first_row, std::size_t rows,
              Elements elements, Add add) {
  if (std::ranges::all_of(fine, [](const FineElements::Row& row) { return row.elements.empty(); })) return;
  for (std::size_t first = 0; first < rows; first += kStripRows) {
    const std::size_t count = std::min(kStripRows, rows - first);
    std::vector<StripSums> totals(fine.size());
    PerCpuPath<add_strip>::select()(fine, other, first_row + first, count, elements, totals.data());
    for (std::size_t row = 0; row < fine.size(); ++row) {
      for (std::size_t i = 0; i < count; ++i) add(row, first + i, totals[row].sums[i], totals[row].magnitudes[i]);
    }
  }
}

}  // namespace

std::optional<FineElements> FineElements::of(const SplitRows& x) {
  const std::size_t k = x.integers.cols();
  FineElements fine{std::vector<Row>(x.rows.size())};
  for (std::size_t row = 0; row < x.rows.size(); ++row) {
    auto& [elements, starts] = fine.rows[row];
    const SplitRows::Row& facts = x.rows[row];
    for (std::size_t first = 0; first < k; first += kRun) {
      for (std::size_t at = first; at < std::min(first + kRun, k) && facts.least < facts.least_coarse; ++at) {
        const int exponent = x.exponents(row, at);
        if (exponent >= facts.least_coarse) continue;
        elements.push_back({static_cast<std::uint32_t>(at - first),
                            static_cast<float>(x.integers(row, at) * power_of_two(exponent - facts.most))});
      }
      starts.push_back(static_cast<std::uint32_t>(elements.size()));
    }
    if (elements.size() > k / 8 + 8) return std::nullopt;
  }
  return fine;
}

void add_fine_products(const SplitRows& a, const FineElements& fine_a, const SplitRows& b, const FineElements& fine_b,
                       Patch patch, Matrix<double>& sums, Matrix<double>& magnitudes) {
  const auto add = [&](std::size_t row, std::size_t col, double sum, double magnitude) {
    sums(row, col) += sum;
    magnitudes(row, col) += magnitude;
  };
  add_side(std::span(fine_a.rows).subspan(patch.first_row, patch.rows), b, patch.first_col, patch.cols, Elements::all,
           add);
  add_side(std::span(fine_b.rows).subspan(patch.first_col, patch.cols), a, patch.first_row, patch.rows,
           Elements::coarse,
           [&](std::size_t col, std::size_t row, double sum, double magnitude) { add(row, col, sum, magnitude); });
}

}  // namespace mxv::reference::detail
