#include "diagnose/detail/arrangement/faults.hpp"

#include <array>

#include "reference/formats.hpp"

namespace mxv::diagnose {
namespace {

using reference::Position;

ArrangementFault gate_up(GateUpOrder from, GateUpOrder to, const char* clause) {
  return {{{fault_name::kGateUp},
           clause,
           "Order the gate and up rows, of the codes and the scales alike, as the kernel expects."},
          [=](const Rearrangement& matrix) { return matrix.regrouped(from, to); }};
}

constexpr const char* kScaleLaneFix =
    "Give each lane the scale of the row and K block whose codes it holds, and check op_sel "
    "(mxverify layout show 32x32x64, or 16x16x128).";

ArrangementFault traded(std::size_t row_bits, std::size_t block_bits, const char* clause) {
  return {{{fault_name::kScalesSwapped}, clause, kScaleLaneFix}, [=](const Rearrangement& matrix) {
            return matrix.picked(
                [=](std::size_t row, std::size_t col) { return Position{row ^ row_bits, col ^ block_bits}; });
          }};
}

/// The blocks whose index has any of `block_bits` take the scale of the block without them.
ArrangementFault repeated(std::size_t block_bits, const char* clause) {
  return {{{fault_name::kScalesSwapped}, clause, kScaleLaneFix}, [=](const Rearrangement& matrix) {
            return matrix.picked([=](std::size_t row, std::size_t col) { return Position{row, col & ~block_bits}; });
          }};
}

}  // namespace

const std::vector<ArrangementFault>& gate_up_faults() {
  using enum GateUpOrder;
  static const std::vector<ArrangementFault> faults{
      gate_up(halves, sixteens, "the gate and up halves are interleaved 16 rows at a time"),
      gate_up(halves, alternating, "the gate and up halves are interleaved row by row"),
      gate_up(alternating, halves, "alternating gate and up rows are sorted into two halves"),
      gate_up(sixteens, halves, "runs of 16 gate and 16 up rows are sorted into two halves"),
      gate_up(alternating, sixteens, "alternating gate and up rows are regrouped 16 at a time"),
      gate_up(sixteens, alternating, "runs of 16 gate and 16 up rows are made to alternate"),
      gate_up(halves, swapped_halves, "the gate and up halves have traded places")};
  return faults;
}

const std::vector<ArrangementFault>& scale_swap_faults() {
  static const std::vector<ArrangementFault> faults{
      traded(0, 1, "neighbouring K blocks have traded scales, as the two halves of a wave would in a 32x32x64 MFMA"),
      traded(0, 2, "K blocks two apart have traded scales, as the two halves of a wave would in a 16x16x128 MFMA"),
      traded(0, 3, "each four K blocks have their scales in reverse order"),
      traded(0, 4, "K blocks four apart have traded scales, as under a wrong op_sel_hi"),
      traded(16, 0, "rows 16 apart have traded scales, as under a wrong op_sel"),
      repeated(1, "each two K blocks share the scale of the first"),
      repeated(3, "each four K blocks share the scale of the first"),
      repeated(4, "K blocks 4 to 7 of each eight have the scales of blocks 0 to 3, as when op_sel_hi is never set")};
  return faults;
}

std::string_view name_of(NibbleOrder order) {
  constexpr std::array kNames{"low-first", "high-first", "ggml", "ggml-inverse"};
  return kNames[static_cast<std::size_t>(order)];
}

const std::vector<NibbleFault>& nibble_faults() {
  static const std::vector<NibbleFault> faults{
      {NibbleOrder::high_first,
       {{fault_name::kNibblesSwapped},
        "the nibbles are swapped, with the even element in the high one",
        "Put element 2j in the low nibble of byte j: (x[..., 1::2] << 4) | x[..., ::2]."}},
      {NibbleOrder::ggml,
       {{"ggml_block"},
        "byte j of each block holds elements j and j + 16, as in GGUF",
        "Repack each block so that byte j holds elements 2j and 2j + 1."}},
      {NibbleOrder::from_ggml,
       {{pair_name("ggml_block", fault_name::kInverse), "ggml_block"},
        "adjacent pairs are unpacked as if byte j held elements j and j + 16, as in GGUF",
        "Do not reorder these nibbles: byte j already holds elements 2j and 2j + 1."}}};
  return faults;
}

std::uint8_t repacked(const std::uint8_t* packed, std::size_t index, NibbleOrder order) {
  if (order == NibbleOrder::low_first) return packed[index];
  if (order == NibbleOrder::high_first) return static_cast<std::uint8_t>(packed[index] << 4 | packed[index] >> 4);
  const std::size_t byte = index % reference::kBlockBytes;
  const std::uint8_t* block = packed + (index - byte);
  const std::size_t low = order == NibbleOrder::ggml ? byte : byte % 8 * 4 + byte / 8;
  const std::size_t high = low + (order == NibbleOrder::ggml ? reference::kBlockBytes : 2);
  return static_cast<std::uint8_t>(reference::code_at(block, low) | reference::code_at(block, high) << 4);
}

}  // namespace mxv::diagnose
