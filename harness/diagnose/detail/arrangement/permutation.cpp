#include "diagnose/detail/arrangement/permutation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "diagnose/detail/arrangement/histogram.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"

// A reshape and permute reorders the digits of the flat index, written in a mixed radix of primes. The search picks the
// source digit behind each stored digit, lowest first. Each pick multiplies the stored bytes that can be compared, but
// the first picks have only a few, and scales are nearly all equal. So a pick must also pass a test over all the data:
// each value must be as common under each setting of the stored digit as under that of the source digit.

namespace mxv::diagnose {
namespace {

using reference::Extent;

constexpr std::size_t kMostComparisons = 200'000'000;
constexpr std::size_t kStepCost = 50;  ///< In comparisons.
constexpr std::size_t kMostMarks = 50'000;
constexpr std::size_t kLargestTile = 512;

/// A digit of a flat index: (index / stride) % radix.
struct Digit {
  std::size_t stride;
  std::size_t radix;
  auto operator<=>(const Digit&) const = default;
};

std::vector<std::size_t> prime_factors(std::size_t number) {
  std::vector<std::size_t> primes;
  for (std::size_t prime = 2; prime * prime <= number; ++prime) {
    if (number % prime == 0) primes.push_back(prime);
    while (number % prime == 0) number /= prime;
  }
  if (number > 1) primes.push_back(number);
  return primes;
}

std::vector<Digit> digits_of(std::size_t size) {
  std::vector<Digit> digits;
  for (std::size_t low = 1; low * low <= size; ++low) {
    if (size % low != 0) continue;
    for (const std::size_t radix : prime_factors(size / low)) digits.push_back({low, radix});
    if (low * low == size) break;
    for (const std::size_t radix : prime_factors(low)) digits.push_back({size / low, radix});
  }
  std::ranges::sort(digits);
  return digits;
}

std::int64_t unpadded_index(std::size_t index, Extent logical, Extent padded) {
  if (logical == padded) return static_cast<std::int64_t>(index);
  const std::size_t row = index / padded.cols % padded.rows;
  const std::size_t col = index % padded.cols;
  if (row >= logical.rows || col >= logical.cols) return -1;
  return static_cast<std::int64_t>((index / (padded.rows * padded.cols) * logical.rows + row) * logical.cols + col);
}

/// Where a few chosen values lie, and how they spread over the settings of a digit.
class Marks {
 public:
  void add(std::size_t value_number, std::size_t index) { marks_.emplace_back(value_number, index); }

  const std::vector<std::uint32_t>& spread(Digit digit, std::size_t values) {
    std::vector<std::uint32_t>& counts = spreads_[digit];
    if (counts.empty()) {
      counts.resize(values * digit.radix);
      for (const auto& [value, index] : marks_) ++counts[value * digit.radix + index / digit.stride % digit.radix];
    }
    return counts;
  }

 private:
  std::vector<std::pair<std::size_t, std::size_t>> marks_;
  std::map<Digit, std::vector<std::uint32_t>> spreads_;
};

struct Data {
  std::span<const std::uint8_t> source;
  std::span<const std::uint8_t> stored;
  Extent logical;
  std::vector<std::uint8_t> marked_values;
  std::size_t comparisons = 0;
  std::vector<std::uint64_t> effects;
  std::vector<Permutation> found;

  bool finished() const { return found.size() > 1 || comparisons > kMostComparisons; }
};

/// The search for one padded size.
class Search {
 public:
  Search(Data& data, Extent padded) : data_(data), padded_(padded), digits_(digits_of(padded.size())) {
    const Extent logical = data.logical;
    for (std::size_t value = 0; value < data.marked_values.size(); ++value) {
      for (std::size_t index = 0; index < data.stored.size(); ++index) {
        if (data.stored[index] == data.marked_values[value]) stored_marks_.add(value, index);
        if (index >= data.source.size() || data.source[index] != data.marked_values[value]) continue;
        const std::size_t row = index / logical.cols;
        source_marks_.add(value,
                          (row / logical.rows * padded.rows + row % logical.rows) * padded.cols + index % logical.cols);
      }
    }
  }

  void run() {
    if (data_.source[0] == data_.stored[0]) extend();
  }

 private:
  void extend() {
    const std::size_t known = sources_.size();
    if (known == padded_.size()) return record();
    for (const Digit digit : digits_) {
      if (data_.finished()) return;
      data_.comparisons += kStepCost;
      if (!is_free(digit) || !spreads_alike(digit, {known, digit.radix})) continue;
      chosen_.push_back(digit);
      if (grow(digit)) extend();
      chosen_.pop_back();
      sources_.resize(known);
    }
  }

  /// Any setting of such a digit but 0 is padding.
  bool only_pads(Digit digit) const {
    return unpadded_index(digit.stride, data_.logical, padded_) < 0 &&
           (digit.stride % padded_.cols == 0 || padded_.cols % (digit.stride * digit.radix) == 0);
  }

  bool is_free(Digit digit) const {
    if (padded_.size() / sources_.size() % digit.radix != 0) return false;
    // One axis of 6 is 2 by 3 as well as 3 by 2, and digits of pure padding may come in any order: try one of each.
    if (!chosen_.empty() && digit.stride == chosen_.back().stride * chosen_.back().radix &&
        digit.radix < chosen_.back().radix) {
      return false;
    }
    return std::ranges::all_of(chosen_, [&](Digit other) {
      if (other.stride > digit.stride && only_pads(other) && only_pads(digit)) return false;
      return digit.stride % (other.stride * other.radix) == 0 || other.stride % (digit.stride * digit.radix) == 0;
    });
  }

  /// Padding can only add to the stored counts.
  bool spreads_alike(Digit source, Digit stored) {
    const std::size_t values = data_.marked_values.size();
    return std::ranges::equal(source_marks_.spread(source, values), stored_marks_.spread(stored, values),
                              std::less_equal());
  }

  bool grow(Digit digit) {
    const std::size_t known = sources_.size();
    for (std::size_t place = known; place < known * digit.radix; ++place) {
      sources_.push_back(sources_[place - known] + digit.stride);
      const std::int64_t index = unpadded_index(sources_.back(), data_.logical, padded_);
      ++data_.comparisons;
      if (index >= 0 && data_.source[index] != data_.stored[place]) return false;
    }
    return true;
  }

  void record() {
    std::uint64_t effect = 0;
    for (std::size_t place = 0; place < sources_.size(); ++place) {
      const std::int64_t index = unpadded_index(sources_[place], data_.logical, padded_);
      if (index >= 0) effect += mixed(place << 32, index);
    }
    if (std::ranges::find(data_.effects, effect) != data_.effects.end()) return;
    data_.effects.push_back(effect);

    std::vector<Digit> axes;
    for (const Digit digit : chosen_) {
      if (!axes.empty() && axes.front().stride * axes.front().radix == digit.stride) {
        axes.front().radix *= digit.radix;
      } else {
        axes.insert(axes.begin(), digit);
      }
    }
    std::vector<Digit> in_source = axes;
    std::ranges::sort(in_source, std::greater());
    Permutation permutation{data_.logical, padded_};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      permutation.dims.push_back(in_source[axis].radix);
      permutation.order.push_back(std::ranges::find(in_source, axes[axis]) - in_source.begin());
    }
    data_.found.push_back(std::move(permutation));
  }

  Data& data_;
  Extent padded_;
  std::vector<Digit> digits_;
  Marks source_marks_;
  Marks stored_marks_;
  std::vector<Digit> chosen_;
  std::vector<std::size_t> sources_{0};  ///< In the padded source, for each stored byte that `chosen_` settles.
};

/// The sizes with `size` bytes that pad each axis to a multiple of some tile, narrowest first.
std::vector<Extent> paddings(Extent logical, std::size_t size) {
  std::vector<Extent> result;
  if (size % logical.experts != 0) return result;
  const std::size_t each = size / logical.experts;
  for (std::size_t cols = logical.cols; cols < logical.cols + kLargestTile && cols * logical.rows <= each; ++cols) {
    const std::size_t rows = each / cols;
    const auto is_tiled = [](std::size_t length, std::size_t padded) { return padded - length < (padded & -padded); };
    if (each % cols == 0 && is_tiled(logical.cols, cols) && is_tiled(logical.rows, rows)) {
      result.push_back({rows, cols, logical.experts});
    }
  }
  return result;
}

std::string python_list(std::span<const std::size_t> numbers) {
  std::vector<std::string> parts;
  parts.reserve(numbers.size());
  for (const std::size_t number : numbers) parts.push_back(std::to_string(number));
  return joined(parts, ", ");
}

}  // namespace

std::int64_t Permutation::source_of(std::size_t index) const {
  std::size_t source = 0;
  for (std::size_t axis = order.size(); axis-- > 0;) {
    const std::size_t size = dims[order[axis]];
    source += std::accumulate(dims.begin() + order[axis] + 1, dims.end(), index % size, std::multiplies());
    index /= size;
  }
  return unpadded_index(source, logical, padded);
}

std::string Permutation::expression(std::span<const std::size_t> result_shape, std::string_view tensor) const {
  std::string text(tensor);
  if (padded != logical) {
    text = fmt::format("torch.nn.functional.pad({}, (0, {}, 0, {}))", tensor, padded.cols - logical.cols,
                       padded.rows - logical.rows);
  }
  return fmt::format("{}.reshape({}).permute({}).reshape({})", text, python_list(dims), python_list(order),
                     result_shape.empty() ? "-1" : python_list(result_shape));
}

PermutationSearch infer_permutation(std::span<const std::uint8_t> source, Extent extent,
                                    std::span<const std::uint8_t> stored) {
  const Histogram in_source = histogram(source);
  const Histogram in_stored = histogram(stored);
  if (source.size() < 2 || !std::ranges::equal(in_source, in_stored, std::less_equal())) return {};

  // The values that padding adds least to tell the most; of those, common ones tell more than rare ones.
  std::vector<std::uint8_t> values(256);
  std::iota(values.begin(), values.end(), 0);
  std::erase_if(values, [&](std::uint8_t value) { return in_source[value] == 0; });
  const auto worth = [&](std::uint8_t value) {
    const std::size_t count = std::min(in_source[value], source.size() - in_source[value]);
    return std::sqrt(count) / static_cast<double>(1 + in_stored[value] - in_source[value]);
  };
  std::ranges::stable_sort(values, [&](std::uint8_t left, std::uint8_t right) {
    return std::pair(-worth(left), in_source[left]) < std::pair(-worth(right), in_source[right]);
  });
  Data data{source, stored, extent};
  std::size_t marks = 0;
  for (const std::uint8_t value : values) {
    const bool room = data.marked_values.size() < 3 && marks + in_stored[value] <= kMostMarks;
    if (!data.marked_values.empty() && !room) continue;
    data.marked_values.push_back(value);
    marks += in_stored[value];
  }

  for (const Extent padded : paddings(extent, stored.size())) {
    if (!data.finished()) Search(data, padded).run();
  }
  // With d binary digits there are d! orders, and one of them may fit by chance.
  const double chance_bits = std::lgamma(std::log2(stored.size()) + 1) / std::log(2) + 8;
  const bool undecided = data.finished() || (!data.found.empty() && entropy_bits(in_source) < chance_bits);
  return {std::move(data.found), undecided};
}

}  // namespace mxv::diagnose
