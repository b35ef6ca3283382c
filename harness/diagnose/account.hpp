#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/diagnosis.hpp"

namespace mxv::diagnose {

/// The names of faults that are neither a convention nor a layout.
namespace slip {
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
}  // namespace slip

/// One thing that may have happened, in words.
struct Account {
  /// Names that each say it, the best first. One may be a pair already, and an empty one means it may go unsaid.
  std::vector<std::string> names;
  std::string deed;  ///< A clause, such as "the nibbles are swapped". May be empty.
  std::string fix;   ///< A sentence. May be empty.
};

/// Such as "aiter_e8m0_shuffle+inverse".
std::string pair_name(std::string_view first, std::string_view second);

/// All of `parts` at once. Its names are every way to take one name of each.
Account together(const std::vector<const Account*>& parts);

/// `outcome` ends the sentence.
Cause to_cause(const Account& account, std::string_view outcome);

/// Such as "that reproduces all 16,384 outputs".
std::string reproduces_all(std::size_t count, std::string_view noun);

/// `account`, with its share and the place of the `remaining` errors.
PartialFit partial_fit(const Account& account, const ErrorMap& remaining, std::string_view noun);

/// Such as "12 of 64 outputs (18.8%) differ, from row 3 on."
std::string summarize_damage(const ErrorMap& map, std::string_view noun);

/// Collects causes, and makes one of those that do the same thing.
class CauseList {
 public:
  /// Causes with equal `effect` differ in name only.
  void add(std::uint64_t effect, const Account& account, std::string_view outcome);
  const std::vector<Cause>& causes() const { return causes_; }

 private:
  std::vector<std::uint64_t> effects_;
  std::vector<Cause> causes_;
};

}  // namespace mxv::diagnose
