"""torch as test suites use it. Each of these passes on a GPU."""

import copy
import time

import pytest
import torch
from torch import bfloat16, float32

from kernels import ones


def test_autocast_follows_the_rules_of_a_gpu():
    x, host = torch.full((4, 4), 1.001, device="cuda"), torch.ones(4, 4)
    with torch.autocast("cuda", bfloat16):
        product = torch.nn.functional.linear(x, x)
        assert (product.dtype, product[0, 0].item(), product.is_cuda) == (bfloat16, 4, True)
        assert product.sum().dtype == product.softmax(0).dtype == product.exp().dtype == float32
        assert (x + x).dtype == (host @ host).dtype == float32
    assert (x @ x).dtype == float32


def test_profiler_sees_kernels():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        ones(torch.empty(64, device="cuda"))
    (event,) = [event for event in profile.events() if event.name == "fill"]
    assert event.device_type == torch.autograd.DeviceType.CUDA and event.self_device_time_total > 0
    assert "fill" in profile.key_averages().table()


def test_random_state():
    state = torch.cuda.get_rng_state()
    first = torch.rand(4, device="cuda")
    torch.cuda.set_rng_state(state)
    assert torch.equal(first, torch.rand(4, device="cuda"))
    assert torch.Generator("cuda").device.type == "cuda" and torch.Generator().device.type == "cpu"


def test_saved_tensors_keep_their_device(tmp_path):
    torch.save([torch.ones(2, device="cuda"), torch.ones(2)], tmp_path / "x.pt")
    for location, expected in ((None, [True, False]), ("cuda", [True, True]), ("cpu", [False, False])):
        loaded = torch.load(tmp_path / "x.pt", map_location=location)
        assert [each.is_cuda for each in loaded] == expected and loaded[0].tolist() == [1, 1]


def test_backward_of_a_module_and_of_a_kernel():
    class Ones(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * 2

        @staticmethod
        def backward(context, gradient):
            return ones(torch.empty(gradient.shape, device=gradient.device))

    layer = torch.nn.Linear(4, 4).cuda()
    Ones.apply(layer(torch.ones(4, device="cuda"))).sum().backward()
    assert layer.bias.grad.is_cuda and layer.bias.grad.tolist() == [1] * 4
    assert copy.deepcopy(layer).weight.is_cuda and isinstance(copy.deepcopy(layer.bias), torch.nn.Parameter)


def test_operators_that_a_cpu_lacks():
    x = torch.full((1, 257), 1, dtype=bfloat16, device="cuda")
    assert torch.mm(x, x.T, out_dtype=float32).item() == 257
    counts = torch.histc(torch.tensor([0, 1, 1], dtype=torch.int32, device="cuda"), 2, 0, 1)
    assert (counts.tolist(), counts.dtype) == ([1, 2], torch.int32)
    codes = torch.arange(4, dtype=torch.uint8, device="cuda").view(2, 2).view(torch.float4_e2m1fn_x2)
    both = torch.cat([codes.T.contiguous(), codes])
    assert both.is_cuda and both.view(torch.uint8).tolist() == [[0, 2], [1, 3], [0, 1], [2, 3]]


def test_tensors_without_memory_know_their_device():
    devices = [torch.empty(0, device=name).device.type for name in ("cpu", "cuda", "meta")]
    assert devices == ["cpu", "cuda", "meta"] and not torch.cat([torch.empty(0), torch.ones(1)]).is_cuda
    assert torch.ones(1, device="cuda").type() == "torch.cuda.FloatTensor"
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(1, device="cuda:1")


def test_strided_write_is_no_call_for_each_element():
    target = torch.empty(1024, 2048, dtype=torch.uint8, device="cuda")
    start = time.thread_time()
    target[:, ::2].fill_(1)
    assert time.thread_time() - start < 0.2
    assert target[:, ::2].sum().item() == 1 << 20
