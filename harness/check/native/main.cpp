// The worker process for compiled targets: mxv-worker library|aiter-f4gemm FILE.

#include <cstdio>
#include <string_view>

#include "check/native/subjects.hpp"
#include "support/heap.hpp"

int main(int argc, char** argv) {
  mxv::keep_freed_memory();
  using namespace mxv::check;
  if (argc != 3) {
    std::fputs("mxv-worker is started by `mxverify check`.\n", stderr);
    return 2;
  }
  serve(*(std::string_view(argv[1]) == "library" ? library_subject(argv[2]) : aiter_f4gemm_subject(argv[2])));
}
