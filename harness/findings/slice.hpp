#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/finding.hpp"

namespace mxv {

/// All that went into some bits of device memory, back to the inputs, as a graph without cycles.
struct Slice {
  enum class Kind : std::uint8_t {
    input,      ///< Some bits of an input. The offset may lie outside it.
    unwritten,  ///< LDS or scratch that nothing had written.
    stray,      ///< A load outside every buffer, and near no input.
    opaque,     ///< Made by what cannot be followed: the host, or an instruction without a rule.
    other,      ///< Any move, conversion or function of its children.
    add,        ///< A floating-point sum.
    multiply,   ///< A product.
    extreme,    ///< A minimum or a maximum.
  };

  enum class Step : std::uint8_t {
    compute,
    transcendental,
    narrow_sum,  ///< Converts to a float of 16 bits, or adds in one.
    dot,         ///< A matrix or dot-product instruction.
    lane_move,
    load,
    lds_load,
    lds_store,
    store,
  };

  /// An instruction.
  struct Site {
    std::string kernel;
    std::uint64_t offset = 0;  ///< From the kernel's entry.
    Step step = Step::compute;
    std::vector<SourceLocation> lines;  ///< Its own, then its callers'.
    bool has_own_line = true;           ///< Otherwise `lines` are those of its address, or none.
    unsigned address_line = 0;          ///< Of a load: where its address is finished, if that is in the same file.
  };

  struct Node {
    Kind kind = Kind::other;
    std::uint8_t lane = 0;
    std::uint32_t site = 0;               ///< Means nothing for the first four kinds.
    std::vector<std::uint32_t> children;  ///< All come earlier. Constants are left out.
    /// Of an input: which, and the bits of the four bytes at `offset`.
    std::uint32_t input = 0;
    std::int64_t offset = 0;
    std::uint32_t bits = 0;
    std::optional<float> value;  ///< Known for the factors of products, and for sums in float32.
  };

  /// Those of the nodes. Where LDS was read that nothing had written, also every other store of data to LDS.
  std::vector<Site> sites;
  std::vector<Node> nodes;  ///< The last is the root. Empty if the bits depend on no input.
  std::string failure;      ///< Why there is no graph.
};

std::string to_json_text(const Slice& slice);

/// The text comes from a process that runs the code under test, so any fault in it becomes a `failure`.
Slice slice_from_json_text(std::string_view text);

}  // namespace mxv
