#pragma once

#include <string>
#include <vector>

#include "fixtures/problem.hpp"

namespace mxv::operations {

/// The lengths of an operation's axes, by name and in order.
class Sizes {
 public:
  using Named = std::pair<std::string, std::size_t>;

  Sizes() = default;
  explicit Sizes(std::vector<Named> sizes) : sizes_(std::move(sizes)) {}
  Sizes(std::size_t m, std::size_t n, std::size_t k) : sizes_{{"m", m}, {"n", n}, {"k", k}} {}
  Sizes(fixtures::Shape shape) : Sizes(shape.m, shape.n, shape.k) {}

  /// 0 if there is no such axis.
  std::size_t operator[](std::string_view name) const;
  Sizes with(std::string_view name, std::size_t size) const;
  fixtures::Shape mnk() const { return {(*this)["m"], (*this)["n"], (*this)["k"]}; }

  auto begin() const { return sizes_.begin(); }
  auto end() const { return sizes_.end(); }
  auto operator<=>(const Sizes&) const = default;

 private:
  std::vector<Named> sizes_;
};

/// Reads "MxNxK", or "m=4,n=64,k=256" with any names. Throws InputError.
Sizes parse_sizes(std::string_view text);
/// "MxNxK" or "MxK" where those are the axes, and otherwise with names.
std::string to_string(const Sizes& sizes);

}  // namespace mxv::operations
