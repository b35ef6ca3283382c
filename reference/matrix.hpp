#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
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

void* allocate_bulk(std::size_t bytes);
void free_bulk(void* memory) noexcept;

/// Leaves new elements unwritten, since clearing them costs as much as our arithmetic.
template <class T>
struct BulkAllocator {
  using value_type = T;
  BulkAllocator() = default;
  template <class U>
  BulkAllocator(const BulkAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bulk(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { free_bulk(memory); }
  void construct(T* place) { ::new (place) T; }
  bool operator==(const BulkAllocator&) const = default;
};

}  // namespace detail

/// A dense row-major matrix that owns its elements.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t cols, T fill = T{}) : values_(rows * cols, fill), rows_(rows), cols_(cols) {}
  explicit Matrix(MatrixView<T> source) : Matrix(uninitialized(source.rows(), source.cols())) {
    std::copy_n(source.data(), source.size(), data());
  }

  /// The caller must write every element.
  static Matrix uninitialized(std::size_t rows, std::size_t cols) {
    Matrix matrix;
    matrix.values_.resize(rows * cols);
    matrix.rows_ = rows;
    matrix.cols_ = cols;
    return matrix;
  }

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t size() const { return values_.size(); }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T& operator()(std::size_t row, std::size_t col) { return values_[row * cols_ + col]; }
  const T& operator()(std::size_t row, std::size_t col) const { return values_[row * cols_ + col]; }
  std::span<T> flat() { return values_; }
  std::span<const T> flat() const { return values_; }
  std::span<T> row(std::size_t row) { return {data() + row * cols_, cols_}; }
  std::span<const T> row(std::size_t row) const { return view().row(row); }

  MatrixView<T> view() const { return {data(), rows_, cols_}; }
  operator MatrixView<T>() const { return view(); }
  bool operator==(const Matrix&) const = default;

 private:
  std::vector<T, detail::BulkAllocator<T>> values_;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

}  // namespace mxv::reference
