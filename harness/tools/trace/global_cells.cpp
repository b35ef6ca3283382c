#include "tools/trace/global_cells.hpp"

#include <algorithm>

namespace mxv::trace {

Cell GlobalCells::initial(uint64_t allocation, uint64_t offset) const {
  for (Writer index = 0; index < inputs_.size(); ++index) {
    const Bytes& input = inputs_[index];
    if (input.allocation == allocation && offset - input.offset < input.size)
      return {kFirstInput + index, static_cast<int32_t>(offset - input.offset)};
  }
  return {};
}

Cell GlobalCells::at(uint64_t allocation, uint64_t offset) const {
  const auto page = pages_.find({allocation, offset / kPageSize});
  return page != pages_.end() ? page->second[offset % kPageSize] : initial(allocation, offset);
}

Cell GlobalCells::beyond(uint64_t allocation, uint64_t offset) const {
  const auto input = std::ranges::find(inputs_, allocation, &Bytes::allocation);
  if (input == inputs_.end()) return {kStray};
  constexpr int64_t kFarthest = INT32_MAX - 4 * kPageSize;
  return {static_cast<Writer>(kFirstInput + (input - inputs_.begin())),
          static_cast<int32_t>(std::clamp(static_cast<int64_t>(offset - input->offset), -kFarthest, kFarthest))};
}

bool GlobalCells::holds_data(Bytes bytes) const {
  const auto page = pages_.lower_bound({bytes.allocation, bytes.offset / kPageSize});
  return std::ranges::count(inputs_, bytes.allocation, &Bytes::allocation) != 0 ||
         (page != pages_.end() && page->first <= std::pair(bytes.allocation, (bytes.offset + bytes.size) / kPageSize));
}

void GlobalCells::set(uint64_t allocation, uint64_t offset, Cell cell) {
  if (cell.writer == kConstant && at(allocation, offset).writer == kConstant) return;
  const auto [page, added] = pages_.try_emplace({allocation, offset / kPageSize});
  for (uint64_t index = 0; added && index < kPageSize; ++index)
    page->second[index] = initial(allocation, offset / kPageSize * kPageSize + index);
  page->second[offset % kPageSize] = cell;
}

void GlobalCells::fill(Bytes bytes, Writer writer) {
  if (writer == kConstant && !holds_data(bytes)) return;
  for (uint64_t index = 0; index < bytes.size; ++index) set(bytes.allocation, bytes.offset + index, {writer});
}

void GlobalCells::copy(Bytes to, Bytes from) {
  if (!holds_data(from)) return fill(to, kConstant);
  for (uint64_t step = 0; step < to.size; ++step) {
    // The two may overlap.
    const uint64_t index = to.offset > from.offset ? to.size - 1 - step : step;
    set(to.allocation, to.offset + index, at(from.allocation, from.offset + index));
  }
}

}  // namespace mxv::trace
