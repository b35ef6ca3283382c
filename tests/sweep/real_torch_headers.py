"""An extension that needs more of torch's C++ API than the stand-in has. Its first build takes minutes."""

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

__global__ void add_one(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x] + 1; }

torch::Tensor padded_plus_one(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda());
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  const auto padded = torch::nn::functional::pad(x, torch::nn::functional::PadFuncOptions({0, 2}));
  const auto y = torch::empty({padded.numel()}, torch::device(torch::kCUDA));
  add_one<<<1, y.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(padded.data_ptr<float>(), y.data_ptr<float>());
  return y;
}
"""

extension = load_inline(
    "padded", "torch::Tensor padded_plus_one(torch::Tensor x);", SOURCE, functions="padded_plus_one"
)
with torch.cuda.stream(torch.cuda.Stream()):
    result = extension.padded_plus_one(torch.ones(2, device="cuda"))
    assert result.is_cuda and result.tolist() == [2, 2, 1, 1]
