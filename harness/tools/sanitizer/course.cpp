#include "tools/sanitizer/course.hpp"

namespace mxv::sanitizer {

void Course::rewind() {
  next_ = 0;
  next_footprint_ = 0;
  state_ = State::followed;
  if (!is_whole_) branch_off();
}

void Course::branch_off() {
  steps_.resize(next_);
  footprints_.resize(next_footprint_);
  state_ = State::recorded;
  is_whole_ = false;
}

}  // namespace mxv::sanitizer
