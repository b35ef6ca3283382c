if(TARGET mxv_kernels_cuda)
  mxv_test(cuda LIBRARIES mxv::kernels_cuda mxv::fixtures nlohmann_json::nlohmann_json DEPENDS mxverify)
endif()
