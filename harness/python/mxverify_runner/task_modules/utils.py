"""The helpers of the leaderboard's harness that submissions import."""

import contextlib
from collections.abc import Callable

import torch
from task import input_t, output_t

DeterministicContext = contextlib.nullcontext


def set_seed(seed: int = 42) -> None:
    torch.manual_seed(seed)


def get_device(use_cuda: bool = True) -> torch.device:
    return torch.device("cuda" if use_cuda else "cpu")


def make_match_reference(
    reference: Callable[[input_t], output_t], rtol: float = 1e-5, atol: float = 1e-8
) -> Callable[[input_t, output_t], tuple[bool, str]]:
    def check(data: input_t, output: output_t) -> tuple[bool, str]:
        close = torch.isclose(output.float(), reference(data).float(), rtol, atol, equal_nan=True)
        wrong = int(close.logical_not().sum())
        return wrong == 0, f"{wrong} elements differ" if wrong else ""

    return check
