#include "emulator/isa/floats.hpp"

#include <numeric>
#include <vector>

namespace mxv::emulator::isa {

// Keeps the sum as doubles that do not overlap, smallest first (Shewchuk's expansions).
float exact_sum(std::span<const double> terms) {
  const double rough = std::accumulate(terms.begin(), terms.end(), 0.0);
  if (!std::isfinite(rough)) return static_cast<float>(rough);
  thread_local std::vector<double> parts;
  parts.clear();
  for (double carried : terms) {
    std::size_t kept = 0;
    for (const double part : parts) {
      const double sum = carried + part;
      const double seen = sum - carried;
      const double error = (carried - (sum - seen)) + (part - seen);
      if (error != 0) parts[kept++] = error;
      carried = sum;
    }
    parts.resize(kept);
    parts.push_back(carried);
  }
  double total = 0;
  double lost = 0;
  for (auto part = parts.rbegin(); part != parts.rend() && lost == 0; ++part) {
    const double sum = total + *part;
    lost = *part - (sum - total);
    total = sum;
  }
  // Rounding to odd keeps what was lost from being rounded twice.
  if (lost != 0 && (to_bits(total) & 1) == 0) total = std::nextafter(total, lost * HUGE_VAL);
  return static_cast<float>(total);
}

}  // namespace mxv::emulator::isa
