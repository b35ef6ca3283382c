#include "tools/sanitizer/lds_reads.hpp"

namespace mxv::sanitizer {

void LdsReads::report_if_used(const Op& read, uint32_t number, Note error, Log& log) {
  if (number < used_.size() && used_[number] != 0) return log.add(error);
  Note warning = error;
  warning.severity = Severity::warning;
  log.add(warning, [&] { return error.text + "; the value that is read is never used"; });
  Waiting& waiting = waiting_[{read.dst.first, read.dst.count}];
  if (number > waiting.number) waiting = {number};
  if (number == waiting.number) waiting.errors.push_back(std::move(error));
}

void LdsReads::report_waiting(uint32_t number, Log& log) {
  std::erase_if(waiting_, [&](const auto& each) {
    if (each.second.number != number) return false;
    for (const Note& error : each.second.errors) log.add(error);
    return true;
  });
}

}  // namespace mxv::sanitizer
