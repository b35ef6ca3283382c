#include "support/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "support/error.hpp"

namespace mxv {

double available_memory() {
  static const double kAvailable = [] {
    double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (double cap = 0; std::ifstream(file) >> cap) least = std::min(least, cap);
    }
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
      if (rlimit cap{}; getrlimit(resource, &cap) == 0) least = std::min(least, static_cast<double>(cap.rlim_cur));
    }
    return least;
  }();
  return kAvailable;
}

void require_memory(double bytes, std::string_view what) {
  constexpr double kGibibyte = 1 << 30;
  if (bytes <= available_memory()) return;
  throw InputError(fmt::format("{} needs about {:.1f} GiB of memory, and there is {:.1f}", what, bytes / kGibibyte,
                               available_memory() / kGibibyte));
}

}  // namespace mxv
