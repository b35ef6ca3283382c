#pragma once

#include <gtest/gtest.h>

#include "support/cpu_path.hpp"

namespace mxv::testing {

/// Runs `body` once on each path that this processor has.
template <class Body>
void on_each_cpu_path(Body body) {
  const CpuPath before = cpu_path();
  for (const CpuPath path : {CpuPath::portable, CpuPath::avx2, CpuPath::avx512}) {
    if (path > widest_cpu_path()) break;
    SCOPED_TRACE(std::string(name_of(path)) + " path");
    force_cpu_path(path);
    body();
  }
  force_cpu_path(before);
}

}  // namespace mxv::testing
