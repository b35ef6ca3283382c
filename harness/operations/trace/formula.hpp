#pragma once

#include <compare>
#include <deque>
#include <map>
#include <memory>
#include <stdexcept>

#include "operations/trace/trace.hpp"

namespace mxv::operations::trace {

using NodeId = std::uint32_t;
constexpr NodeId kNoNode = UINT32_MAX;

/// The trace cannot tell what happened. The message says why.
class Undecided : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Every element is the right one, so no other case would show a wrong access either.
class WrongArithmetic : public Undecided {
 public:
  explicit WrongArithmetic(const std::string& what_is_right)
      : Undecided(what_is_right + ", so the fault lies in the arithmetic on them") {}
};

/// Which element of a tensor. The column of a scale is a block.
struct Element {
  enum class Place : std::uint8_t { inside, padding, outside };

  Tensor tensor = Tensor::junk;
  Place place = Place::inside;
  std::int64_t expert = 0;
  std::int64_t row = 0;
  /// In padding or outside, the offset in the buffer. Of an element of h, its index in `Formula::activation`.
  std::int64_t col = 0;
  auto operator<=>(const Element&) const = default;
};

/// An element, and the node at which it entered.
struct Leaf : Element {
  NodeId node = kNoNode;
};

/// Sorted, without repeats.
using Leaves = std::vector<Leaf>;

/// A value that is no sum of products yet: an element on its way, a scale, or both together.
struct Factor {
  /// The one element that it stands for.
  std::optional<Leaf> own;
  /// Sets of elements that it depends on as a whole, as a scale does on its block.
  std::vector<std::shared_ptr<const Leaves>> pools;
  /// Scales, biases, routing weights and junk.
  Leaves tags;
  NodeId node = kNoNode;
};

/// One term of a sum. A part that the kernel left out is null.
struct Term {
  const Factor* left = nullptr;       ///< Of a or h.
  const Factor* right = nullptr;      ///< Of b or w2.
  std::vector<const Factor*> others;  ///< Those that multiply it later have the node at which they do.
  NodeId product = kNoNode;
};

/// How often each term is added, by its index in `Formula::term`.
using Sum = std::map<std::uint32_t, std::uint32_t>;

/// A slice, read as a sum of products of elements.
class Formula {
 public:
  /// Throws Undecided if the slice cannot be read so.
  explicit Formula(const Subject& subject);

  /// The root is one of these two, or neither if it depends on no input.
  const Sum* sum() const { return values_.empty() ? nullptr : values_.back().sum.get(); }
  const Factor* factor() const { return values_.empty() ? nullptr : values_.back().factor; }

  const Term& term(std::uint32_t index) const { return terms_[index]; }
  /// The two sums that meet in an element of h.
  struct Activation {
    std::array<std::shared_ptr<const Sum>, 2> sums;
    NodeId node;
    /// Which of them has been through the sigmoid, if that comes first.
    std::optional<std::size_t> gate;
  };
  const Activation& activation(const Element& h) const { return activations_[h.col]; }

  /// The last node that adds terms, and one at which a part of the sum is cut to 16 bits before that.
  NodeId last_addition() const { return last_addition_; }
  NodeId narrowed_part() const { return values_.back().narrowed_part; }

 private:
  struct Value {
    const Factor* factor = nullptr;
    std::shared_ptr<Sum> sum;
    NodeId narrowed = kNoNode;
    NodeId narrowed_part = kNoNode;
    bool is_activated = false;
  };
  using Factors = std::vector<const Factor*>;
  using Sums = std::vector<std::shared_ptr<Sum>>;

  const Factor* factor_of_input(NodeId id);
  const Factor* join(NodeId id, const Factors& factors);
  Value combine_factors(NodeId id, const Factors& factors);
  Value combine_sums(NodeId id, Sums sums, const Factors& factors);
  std::uint32_t add_term(Term term);
  std::uint32_t lone_term(const Factor* factor);
  bool is_first_stage(const Sum& sum) const;

  const Subject& subject_;
  bool has_two_stages_;
  std::vector<Value> values_;
  std::deque<Factor> factors_;
  std::deque<Term> terms_;
  std::vector<Activation> activations_;
  NodeId last_addition_ = kNoNode;
};

/// The nodes from `from` up to `to`, by the fewest steps; empty if the one does not feed the other.
std::vector<NodeId> path_between(const Slice& slice, NodeId from, NodeId to);

/// Its own element and all in its pools.
Leaves elements_of(const Factor& factor);

}  // namespace mxv::operations::trace
