#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fixtures/problem.hpp"

namespace mxv::cli {

struct ShapeTable {
  /// Each once, in the file's order.
  std::vector<fixtures::Shape> shapes;
  /// For each row that is no legal shape, its line and the reason.
  std::vector<std::string> left_out;
};

/// Reads the columns M, N and K of a CSV file, such as one of aiter's tuning tables, also as a spreadsheet saves it.
/// Throws InputError, naming the line, for a size that is not in plain digits or a row with more cells than the header.
ShapeTable read_shape_table(const std::filesystem::path& file);

}  // namespace mxv::cli
