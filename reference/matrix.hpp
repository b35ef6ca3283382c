#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace mxv::reference {

/// A read-only, dense, row-major matrix in memory that someone else owns.
template <class T>
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(const T* data, std::size_t rows, std::size_t cols) : data_(data), rows_(rows), cols_(cols) {}

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t size() const { return rows_ * cols_; }
  const T* data() const { return data_; }
  const T& operator()(std::size_t row, std::size_t col) const { return data_[row * cols_ + col]; }
  std::span<const T> flat() const { return {data_, size()}; }
  std::span<const T> row(std::size_t row) const { return {data_ + row * cols_, cols_}; }
  MatrixView row_range(std::size_t first, std::size_t count) const { return {data_ + first * cols_, count, cols_}; }

 private:
  const T* data_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

namespace detail {

/// Throws InputError if that cannot fit.
void* allocate_bulk(std::size_t rows, std::size_t cols, std::size_t element_size);
void free_bulk(void* memory) noexcept;

struct FreeBulk {
  void operator()(void* memory) const noexcept { free_bulk(memory); }
};

}  // namespace detail

/// A dense row-major matrix that owns its elements. They are plain data, and none is constructed or destroyed: that
/// would cost as much as our arithmetic.
template <class T>
class Matrix {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t cols, T fill = T{}) : Matrix(uninitialized(rows, cols)) {
    std::fill_n(data(), size(), fill);
  }
  explicit Matrix(MatrixView<T> source) : Matrix(uninitialized(source.rows(), source.cols())) {
    std::copy_n(source.data(), source.size(), data());
  }
  Matrix(const Matrix& other) : Matrix(other.view()) {}
  Matrix(Matrix&& other) noexcept { swap(other); }
  Matrix& operator=(Matrix other) noexcept {
    swap(other);
    return *this;
  }
  ~Matrix() = default;

  /// The caller must write every element.
  static Matrix uninitialized(std::size_t rows, std::size_t cols) {
    Matrix matrix;
    matrix.values_.reset(static_cast<T*>(detail::allocate_bulk(rows, cols, sizeof(T))));
    matrix.rows_ = rows;
    matrix.cols_ = cols;
    return matrix;
  }

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t size() const { return rows_ * cols_; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  T& operator()(std::size_t row, std::size_t col) { return data()[row * cols_ + col]; }
  const T& operator()(std::size_t row, std::size_t col) const { return data()[row * cols_ + col]; }
  std::span<T> flat() { return {data(), size()}; }
  std::span<const T> flat() const { return {data(), size()}; }
  std::span<T> row(std::size_t row) { return {data() + row * cols_, cols_}; }
  std::span<const T> row(std::size_t row) const { return view().row(row); }

  MatrixView<T> view() const { return {data(), rows_, cols_}; }
  operator MatrixView<T>() const { return view(); }
  bool operator==(const Matrix& other) const {
    return rows_ == other.rows_ && cols_ == other.cols_ && std::equal(data(), data() + size(), other.data());
  }

 private:
  void swap(Matrix& other) noexcept {
    values_.swap(other.values_);
    std::swap(rows_, other.rows_);
    std::swap(cols_, other.cols_);
  }

  std::unique_ptr<T, detail::FreeBulk> values_;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

}  // namespace mxv::reference
