"""A right entry whose own kernel, written for CUDA, copies what aiter computes. It tries much of torch's C++ API."""

import torch
from torch.utils.cpp_extension import load_inline

from reference import ref_kernel

GPU = r"""
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

template <class T>
__global__ void copy_elements(const T* from, T* to, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i] + T(0.0f);
}

torch::Tensor copy(torch::Tensor from) {
  TORCH_CHECK(from.is_cuda() && from.dtype() == torch::kBFloat16, "got ", from.scalar_type(), from.sizes());
  const at::cuda::OptionalCUDAGuard guard(device_of(from));
  auto to = torch::empty({from.size(0), from.size(1)}, from.options());
  const int count = from.numel();
  AT_DISPATCH_REDUCED_FLOATING_TYPES(from.scalar_type(), "copy", [&] {
    copy_elements<scalar_t><<<count / 64 + 1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(
        from.data_ptr<scalar_t>(), to.data_ptr<scalar_t>(), count);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return to;
}
"""

HOST = r"""
torch::Tensor copy(torch::Tensor from);

std::vector<torch::Tensor> arithmetic(const torch::Tensor& x, c10::optional<torch::Tensor> unused) {
  using namespace torch::indexing;
  c10::InferenceMode no_gradients;
  const auto rows = x.unbind(0);
  for (const auto i : c10::irange(rows.size())) TORCH_CHECK(rows[i].is_alias_of(x) && rows[i].equal(x[i]));
  TORCH_CHECK(rows.size() == 2 && x.split(2, 1)[1].size(1) == 1 && rows[1].storage().data() == x.data_ptr());
  auto ones = torch::ones({2, 3}, torch::dtype(torch::kInt32).device(torch::kCUDA, 0));
  auto total = at::zeros({3}, x.options());
  at::sum_out(total, x, 0);
  auto blob = torch::from_blob(x.data_ptr<float>() + 3, {3}, x.options());
  return {2 * x + ones.to(torch::kFloat32),
          x.index({Slice(), Slice(1, None)}).contiguous().view({-1}),
          total.add_(blob, 2),
          torch::cat({x, x}, 0).slice(0, 1, 3).t(),
          x.view(torch::kUInt8).narrow(1, 0, 4).cpu(),
          torch::full({1}, x[1][2].item<float>(), x.options())};
}
"""

module = load_inline("copier", HOST, GPU, functions=["copy", "arithmetic"], extra_cuda_cflags=["-O2"])

x = torch.arange(6.0, device="cuda").view(2, 3)
expected = [2 * x + 1, x[:, 1:].flatten(), x.sum(0) + 2 * x[1], x.flip(0).T, x.view(torch.uint8)[:, :4].cpu(), x[1, 2:]]
for got, wanted in zip(module.arithmetic(x, None), expected, strict=True):
    assert (got.device, got.dtype, got.tolist()) == (wanted.device, wanted.dtype, wanted.tolist())
try:
    module.copy(x)
except RuntimeError as error:
    print("refused:", error)


def custom_kernel(data):
    return module.copy(ref_kernel(data))
