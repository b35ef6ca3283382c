#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "io/operands.hpp"

// The options by which commands name tensors. CLI11 keeps pointers into these structs, so they must not move.

namespace mxv::cli {

/// How to read a tensor whose file does not say, and which part of it.
struct TensorOptions {
  std::string dtype;
  std::string raw_shape;
  std::optional<std::size_t> expert;
  std::string rows;
  std::string k;  ///< Only a product takes --k.

  /// Adds --dtype and --raw-shape. Where the command has no --shape yet, that means --raw-shape too.
  void add_format_to(CLI::App& parser);
  /// Adds those, --expert and --rows.
  void add_to(CLI::App& parser);

  /// FILE or FILE:NAME under these options, or without --expert and --rows.
  io::TensorSpec part(const std::string& text) const;
  io::TensorSpec whole(const std::string& text) const;
};

/// A quantised matrix: its codes, its scales, and how they lie.
struct QuantizedOptions {
  std::string data;
  std::string scale;
  std::string weight_layout{reference::kRowMajor};
  std::string scale_layout{reference::kRowMajor};
  std::string format;  ///< Empty: that of the codes' type, or MXFP4.

  /// Adds `data_flag`, which is required, `scale_flag`, `format_flag`, --weight-layout and --scale-layout.
  void add_to(CLI::App& parser, const std::string& data_flag, const std::string& scale_flag,
              const std::string& format_flag = "--format");

  io::QuantizedSpec spec(const TensorOptions& tensors) const;
};

/// A and B of a product. --expert, --rows and --k choose a part of B.
struct GemmOperandOptions {
  std::string a;
  std::string a_format;
  std::string bias;
  std::string output_type;
  QuantizedOptions b;
  TensorOptions tensors;

  struct Operands {
    io::Operand a;
    io::QuantizedOperand b;  ///< Of one expert, and with A's K.
  };

  /// Adds --a, --b-q, --b-scale, the formats, --bias and all of the above.
  void add_to(CLI::App& parser);
  Operands read() const;
  /// Of one expert. `k` is A's.
  io::QuantizedOperand read_b(std::size_t k) const;
  /// One value for each of B's rows, or none without --bias. `outputs` must not replace its file.
  std::vector<float> read_bias(std::size_t n, const std::vector<std::string>& outputs) const;
  const reference::ElementFormat& format_of_a() const;
};

/// Such as "mxfp4, mxfp8_e4m3, ...", for help texts.
std::string format_names(reference::FormatRole role);

/// Adds --convention, and sets `name` to the default.
void add_convention_option(CLI::App& parser, std::string& name);

/// Adds -o, which is required.
void add_output_option(CLI::App& parser, std::string& output);

/// Prints what was guessed in reading an operand, and throws InputError if `output` would replace one of its files.
void acknowledge(const io::Origin& origin, const std::filesystem::path& output = {});

}  // namespace mxv::cli
