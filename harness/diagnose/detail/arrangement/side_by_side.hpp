#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "diagnose/detail/arrangement/rearrangement.hpp"
#include "diagnose/diagnosis.hpp"

namespace mxv::diagnose {

/// The flat index in the source behind a place in a buffer, or -1.
using SourceOf = std::function<std::int64_t(std::size_t place)>;

SourceOf sources_in(const Rearrangement& moves);

/// The first rows of `bytes`, `width` to a row. Without `source_of` they are shown by value.
LayoutPicture picture_of(std::string caption, std::span<const std::uint8_t> bytes, std::size_t width,
                         const SourceOf& source_of, std::size_t source_width);

/// What the bytes of `stored` that `moves` does not fill hold, in each of `parts`. Empty if there are none.
std::string describe_padding(std::span<const std::uint8_t> stored, const Rearrangement& moves, std::size_t parts = 1);

}  // namespace mxv::diagnose
