// The worker process for compiled targets: mxv-worker library|aiter-f4gemm FILE.

#include <cstdio>
#include <string_view>

#include "support/heap.hpp"
#include "worker/adapters/adapters.hpp"

int main(int argc, char** argv) {
  mxv::keep_freed_memory();
  using namespace mxv::worker;
  if (argc != 3) {
    std::fputs("mxv-worker is started by `mxverify check`.\n", stderr);
    return 2;
  }
  serve(*(std::string_view(argv[1]) == "library" ? library_adapter(argv[2]) : aiter_f4gemm_adapter(argv[2])));
}
