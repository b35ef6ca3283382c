"""A user's suite. test_pytest.py says what is to become of each test."""

import subprocess
import sys

import pytest
import torch

from kernels import ones, require_one


def empty(count=64):
    return torch.empty(count, device="cuda")


def test_right():
    assert ones(empty()).sum().item() == 64


@pytest.mark.parametrize("attempt", [1, 2])
def test_overrun(attempt):
    ones(empty(60), 64)


@pytest.mark.xfail
def test_overrun_that_is_expected_to_fail():
    ones(empty(60), 64)
    raise AssertionError


def test_overrun_that_is_known():
    ones(empty(60), 64)


def test_overrun_in_a_child():
    program = "import torch, kernels; kernels.ones(torch.empty(60, device='cuda'), 64)"
    subprocess.run([sys.executable, "-c", program], cwd=sys.path[0], check=True)


def test_unwritten_decides():
    bool((ones(empty(), 48).cpu() == 0).any())  # decides


def test_unwritten_padding_is_cut_off():
    assert ones(empty(), 48).cpu()[:48].tolist() == [1] * 48
    assert "cuda" in repr(empty())


def test_unsupported_is_caught():
    with pytest.raises(RuntimeError, match="current_blas_handle"):
        torch.cuda.current_blas_handle()


def test_huge_tensor():
    torch.randn(1 << 20, 1 << 20, device="cuda")


def test_long_kernels():
    target = empty(1 << 16)
    for _ in range(1000):
        ones(target)


def test_right_after_the_budget_ran_out():
    test_right()


@pytest.mark.parametrize("holds", [False, True])
def test_device_assertion(holds):
    require_one[(1,)](torch.full((1,), int(holds), device="cuda"))


def on_side_stream(target):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        ones(target)
    return side


@pytest.mark.parametrize("waits", [False, True])
def test_operator_after_side_stream(waits):
    target = torch.zeros(64, device="cuda")
    side = on_side_stream(target)
    if waits:
        torch.cuda.current_stream().wait_stream(side)
    target + 1
    torch.cuda.synchronize()


@pytest.mark.parametrize("is_recorded", [False, True])
def test_tensor_dies_while_side_stream_uses_it(is_recorded):
    target = torch.zeros(64, device="cuda")
    side = on_side_stream(target)
    if is_recorded:
        target.record_stream(side)
    del target
    torch.zeros(64, device="cuda")
    torch.cuda.synchronize()


@pytest.mark.parametrize("waits", [False, True])
def test_copy_that_does_not_block(waits):
    host = ones(empty()).to("cpu", non_blocking=True)
    if waits:
        torch.cuda.current_stream().synchronize()
    assert host.is_pinned() and host.sum() >= 0
    torch.cuda.synchronize()
