mxv_library(reference PUBLIC mxv::support)
# At -O2, GCC vectorises only loops that need no remainder.
target_compile_options(mxv_reference PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
