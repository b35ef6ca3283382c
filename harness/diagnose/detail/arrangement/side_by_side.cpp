#include "diagnose/detail/arrangement/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/detail/arrangement/histogram.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kMostPicturedRows = 128;
constexpr std::size_t kMostPicturedBytes = 1 << 16;

}  // namespace

SourceOf sources_in(const Rearrangement& moves) {
  return [moves](std::size_t place) {
    const std::size_t index = place < moves.size() ? moves.source_of(place) : Rearrangement::kNowhere;
    return index < Rearrangement::kNowhere ? static_cast<std::int64_t>(index) : -1;
  };
}

LayoutPicture picture_of(std::string caption, std::span<const std::uint8_t> bytes, std::size_t width,
                         const SourceOf& source_of, std::size_t source_width) {
  const std::size_t rows = std::clamp<std::size_t>(kMostPicturedBytes / width, 1, kMostPicturedRows);
  if (bytes.size() > rows * width) {
    bytes = bytes.first(rows * width);
    caption += fmt::format(" (the first {})", counted(rows, "row"));
  }
  LayoutPicture picture{std::move(caption), width, {bytes.begin(), bytes.end()}, {}, source_width};
  for (std::size_t place = 0; source_of && place < bytes.size(); ++place) picture.sources.push_back(source_of(place));
  return picture;
}

std::string describe_padding(std::span<const std::uint8_t> stored, const Rearrangement& moves, std::size_t parts) {
  const SourceOf source_of = sources_in(moves);
  Histogram counts{};
  std::size_t padding = 0;
  for (std::size_t place = 0; place < stored.size(); ++place) {
    if (source_of(place % (stored.size() / parts)) >= 0) continue;
    ++counts[stored[place]];
    ++padding;
  }
  if (padding == 0) return "";
  const auto commonest = std::ranges::max_element(counts);
  std::string content = *commonest == padding ? std::to_string(commonest - counts.begin()) : "various bytes";
  if (*commonest != padding && counts[255] > 0) {
    content += fmt::format(", {} of them 255, which as a scale is NaN", with_commas(counts[255]));
  }
  return fmt::format("The padding, {}, holds {}.", counted(padding, "byte"), content);
}

}  // namespace mxv::diagnose
