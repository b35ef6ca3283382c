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

/// An MXFP4 matrix: its codes, its scales, and how they lie.
struct Mxfp4Options {
  std::string data;
  std::string scale;
  std::string weight_layout{reference::kRowMajor};
  std::string scale_layout{reference::kRowMajor};

  /// Adds `data_flag`, which is required, `scale_flag`, --weight-layout and --scale-layout.
  void add_to(CLI::App& parser, const std::string& data_flag, const std::string& scale_flag);

  io::Mxfp4Spec spec(const TensorOptions& tensors) const;
};

/// A and B of a product. --expert, --rows and --k choose a part of B.
struct GemmOperandOptions {
  std::string a;
  Mxfp4Options b;
  TensorOptions tensors;

  struct Operands {
    io::Operand a;
    io::Mxfp4Operand b;  ///< Of one expert, and with A's K.
  };

  /// Adds --a, --b-q, --b-scale and all of the above.
  void add_to(CLI::App& parser);
  Operands read() const;
};

/// Adds --convention, and sets `name` to the default.
void add_convention_option(CLI::App& parser, std::string& name);

/// Adds -o, which is required.
void add_output_option(CLI::App& parser, std::string& output);

/// Prints what was guessed in reading an operand, and throws InputError if `output` would replace one of its files.
void acknowledge(const io::Origin& origin, const std::filesystem::path& output = {});

}  // namespace mxv::cli
