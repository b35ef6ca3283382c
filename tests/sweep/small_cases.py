"""A pytest plugin that keeps a few small cases of each of aiter's MXFP4 tests."""

import os
import re
from typing import Any

#: For each file below op_tests/triton_tests, patterns of test ids. Each word of a pattern matches whole parameters.
#: Where aiter has dropped a shape, the pattern after it names the smallest that it has now.
CASES = {
    "quant/test_quant_mxfp4.py": ["test_dynamic_mxfp4_quant"],
    "quant/test_fused_mxfp4_quant.py": ["dtype0-32-32-1", "1-200-200-200", "1-1-4-256", "1-256-256-256-1"],
    "test_activation.py": ["1-4"],
    "gemm/basic/test_gemm_afp4wfp4.py": ["triton 1-8192-1024", "triton 1-256-512", "gluon 1-256-512"],
    "gemm/basic/test_gemm_a16wfp4.py": ["1-8192-1024", "128-128-512"],
    "gemm/basic/test_gemm_a8wfp4.py": ["1-1-32", "32-128-2880"],
    "gemm/batched/test_batched_gemm_afp4wfp4.py": ["3-1-1-32", "1-1-512-128"],
    "gemm/batched/test_batched_gemm_a16wfp4.py": ["1-1-512-128"],
    "gemm/fused/test_fused_gemm_afp4wfp4_a16w16.py": ["1-256-256-1024"],
    "gemm/fused/test_fused_gemm_afp4wfp4_mul_add.py": ["1-7168-256"],
    "gemm/fused/test_fused_gemm_afp4wfp4_split_cat.py": ["1-8192-1024"],
    "moe/test_moe_mx.py": ["64-64-128-8-2"],
    "moe/test_moe_gemm_a4w4.py": ["300-400-800"],
    "moe/test_moe_gemm_a8w4.py": ["16-256-256", "triton-False-False-False 16-256-256"],
    "fusions/test_fused_bmm_rope_kv_cache.py": ["test_fused_fp4_bmm_rope_cat_and_cache_mla 1-16384-512-128-128-1-16-1"],
}


def _matches(item: Any, file: str, pattern: str) -> bool:
    words = "-" + re.sub(r"\[|(_\d+)?\]", "-", item.name) + "-"
    return str(item.path).endswith("/" + file) and all(f"-{part}-" in words for part in pattern.split())


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Of each pattern's cases, it keeps some that lie evenly apart."""
    most = int(os.environ["SWEEP_CASES"])
    kept: list[Any] = []
    for file, patterns in CASES.items():
        for pattern in patterns:
            found = [item for item in items if _matches(item, file, pattern)]
            count = min(most, len(found))
            kept += [found[index * (len(found) - 1) // max(count - 1, 1)] for index in range(count)]
    items[:] = dict.fromkeys(kept)
