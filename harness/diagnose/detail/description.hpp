#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/diagnosis.hpp"

namespace mxv::diagnose {

/// The names of faults that are neither a convention nor a layout.
namespace fault_name {
inline constexpr const char* kNibblesSwapped = "nibbles-swapped";
inline constexpr const char* kTransposed = "transposed";
inline constexpr const char* kShuffledTwice = "shuffled-twice";
inline constexpr const char* kInverse = "inverse";
inline constexpr const char* kUnpaddedStride = "unpadded-stride";
inline constexpr const char* kGateUp = "gate-up";
inline constexpr const char* kScalesSwapped = "scales-swapped";
inline constexpr const char* kShard = "shard";
inline constexpr const char* kScaleOffset = "scale-offset";
inline constexpr const char* kKRange = "k-range";
inline constexpr const char* kConstantFactor = "constant-factor";
inline constexpr const char* kBf16Partials = "bf16-partials";
inline constexpr const char* kOutputTruncated = "output-truncated";
inline constexpr const char* kUnquantizedA = "unquantized-a";
inline constexpr const char* kUnquantizedB = "unquantized-b";
inline constexpr const char* kOtherPart = "other-part";
inline constexpr const char* kOutputsPermuted = "outputs-permuted";
inline constexpr const char* kScalePadding = "scale-padding";
}  // namespace fault_name

/// A fault is something that may have gone wrong, and this is its words. One that reproduces all the data becomes a
/// `Cause`.
struct Description {
  /// Equivalent names, the best first. A name may be a pair. An empty name lets a pair be named by its other half
  /// alone.
  std::vector<std::string> names;
  std::string clause;  ///< A clause, such as "the nibbles are swapped". May be empty.
  std::string fix;     ///< A sentence. May be empty.
};

/// Such as "aiter_e8m0_shuffle+inverse".
std::string pair_name(std::string_view first, std::string_view second);

/// All of `parts` at once. Its names are every way to take one name of each.
Description together(const std::vector<const Description*>& parts);

/// `outcome` ends the sentence.
Cause to_cause(const Description& description, std::string_view outcome);

/// Such as "that reproduces all 16,384 outputs".
std::string reproduces_all(std::size_t count, std::string_view noun);

/// `description`, with its share and the place of the `remaining` errors.
PartialFit partial_fit(const Description& description, const ErrorMap& remaining, std::string_view noun);

/// Such as "12 of 64 outputs (18.8%) differ, from row 3 on."
std::string summarize_damage(const ErrorMap& map, std::string_view noun);

/// Collects causes, and makes one of those that do the same thing.
class CauseList {
 public:
  /// Causes with equal `effect` differ in name only.
  void add(std::uint64_t effect, const Description& description, std::string_view outcome);
  const std::vector<Cause>& causes() const { return causes_; }

 private:
  std::vector<std::uint64_t> effects_;
  std::vector<Cause> causes_;
};

}  // namespace mxv::diagnose
