#pragma once

#include <map>
#include <vector>

#include "tools/sanitizer/log.hpp"

namespace mxv::sanitizer {

/// Which of one wave's LDS reads gave a value that was used. A pipelined loop reads ahead once more than it needs to,
/// and a race on that read decides nothing. Reads go by the numbers of their tickets.
class LdsReads {
 public:
  void reset() {
    used_.clear();
    waiting_.clear();
  }

  void note_use(uint32_t number, Log& log) {
    if (number >= used_.size()) used_.resize(2 * std::size_t{number} + 64);
    used_[number] = 1;
    if (!waiting_.empty()) report_waiting(number, log);
  }

  /// Logs `error` if the value that `read` gave has been used, or once it is. Until then it is a warning.
  void report_if_used(const Op& read, uint32_t number, Note error, Log& log);

 private:
  struct Waiting {
    uint32_t number = 0;
    std::vector<Note> errors;
  };

  void report_waiting(uint32_t number, Log& log);

  std::vector<uint8_t> used_;
  /// By the first and the count of the registers, which hold only their latest read.
  std::map<std::pair<Register, unsigned>, Waiting> waiting_;
};

}  // namespace mxv::sanitizer
