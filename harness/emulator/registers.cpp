#include "emulator/registers.hpp"

#include <algorithm>

namespace mxv::emulator {

std::string register_name(Register number) {
  if (number < reg::kFirstAgpr) return "v" + std::to_string(number);
  if (is_vector(number)) return "a" + std::to_string(number - reg::kFirstAgpr);
  if (number == reg::kVcc || number == reg::kVcc + 1) return "vcc";
  if (number == reg::kExec || number == reg::kExec + 1) return "exec";
  if (number == reg::kM0) return "m0";
  if (number == reg::kScc) return "scc";
  return "s" + std::to_string(number - reg::kFirstScalar);
}

void RegisterUse::add(Register first, unsigned count, bool written) {
  for (unsigned number = first; number < first + count; ++number) {
    const auto end = words_.begin() + size_;
    const auto word = std::find_if(words_.begin(), end, [&](const Word& each) { return each.index == number / 64; });
    if (word == end) words_[size_++].index = number / 64;
    (written ? word->writes : word->reads) |= uint64_t{1} << number % 64;
  }
}

bool RegisterUse::test(Register number, uint64_t Word::* side) const {
  for (const Word& word : words()) {
    if (word.index == number / 64U) return (word.*side >> number % 64 & 1) != 0;
  }
  return false;
}

}  // namespace mxv::emulator
