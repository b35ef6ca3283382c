#include "reference/element_format.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cstring>
#include <string>

#include "support/find_by_name.hpp"

namespace mxv::reference {
namespace {

/// Each role is a run of this.
constexpr std::array kFormats{&kMxfp4, &kMxfp8E4m3, &kMxfp8E5m2, &kMxfp6E2m3, &kMxfp6E3m2, &kBf16, &kF16, &kF32};
constexpr std::size_t kMxFormats = 5;

/// Formats that people may take for ours, by a part of their names.
constexpr std::pair<std::string_view, std::string_view> kForeignFormats[] = {
    {"nvfp4", "NVFP4 has an E4M3 scale for each 16 elements, and a second scale"},
    {"fnuz", "the FNUZ formats of gfx942 have another bias and no negative zero"},
    {"nf4", "NF4 looks its values up in a table"},
    {"int", "its elements are integers"},
};

/// Four codes fill a whole number of bytes.
template <std::size_t kBits>
std::array<std::uint16_t, kBlockSize> codes_of_width(const std::uint8_t* packed) {
  std::array<std::uint16_t, kBlockSize> codes;
  for (std::size_t first = 0; first < kBlockSize; first += 4) {
    std::uint64_t four = 0;
    std::memcpy(&four, packed + first * kBits / 8, kBits / 2);
    for (std::size_t i = 0; i < 4; ++i) codes[first + i] = four >> i * kBits & ((1 << kBits) - 1);
  }
  return codes;
}

}  // namespace

std::span<const ElementFormat* const> formats(FormatRole role) {
  const std::span all(kFormats);
  if (role == FormatRole::output) return all.subspan(kMxFormats);
  return all.first(role == FormatRole::a ? kMxFormats + 2 : kMxFormats);
}

const ElementFormat& find_format(std::string_view name, FormatRole role) {
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  for (const auto& [part, reason] : kForeignFormats) {
    if (lower.find(part) != std::string::npos) throw InputError(fmt::format("{} is not supported: {}", name, reason));
  }
  return *find_by_name(formats(role), lower, role == FormatRole::output ? "output type" : "format",
                       [](const ElementFormat* row) { return row->name; });
}

std::array<std::uint16_t, kBlockSize> block_codes(const ElementFormat& format, const std::uint8_t* packed) {
  if (format.bits() == 4) return codes_of_width<4>(packed);
  if (format.bits() == 6) return codes_of_width<6>(packed);
  return format.bits() == 8 ? codes_of_width<8>(packed) : codes_of_width<16>(packed);
}

std::uint32_t encode(const ElementFormat& format, double x, TieRule ties) {
  const double magnitude = std::min(std::abs(x), largest(format));
  const int exponent = std::max(exponent_of(magnitude), format.least_exponent());
  const double steps = magnitude * power_of_two(format.mantissa_bits - exponent);
  const auto whole = static_cast<std::uint32_t>(steps);
  const bool up = steps - whole > 0.5 || (steps - whole == 0.5 && tie_goes_up(whole, ties));
  // The leading one of `whole` adds 1 to the exponent field, and so does a carry out of the mantissa.
  const std::uint32_t code = ((exponent - format.least_exponent()) << format.mantissa_bits) + whole + (up ? 1 : 0);
  return std::signbit(x) ? code | format.sign_bit() : code;
}

}  // namespace mxv::reference
