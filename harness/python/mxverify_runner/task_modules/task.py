"""The task's types, which every submission may import."""

from typing import TypedDict

from torch import Tensor

#: A, B, B_q, B_shuffle, B_scale_sh
input_t = tuple[Tensor, Tensor, Tensor, Tensor, Tensor]
output_t = Tensor


class TestSpec(TypedDict):
    m: int
    n: int
    k: int
    seed: int
