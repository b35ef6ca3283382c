"""With a checkout of ROCm/aiter: its own kernels, and entries from the leaderboard."""

import os
from pathlib import Path

import pytest

ENTRIES = Path(os.environ.get("MXV_SHARED_DIR", "")) / "submissions"

REWRITES_AITER = """
from reference import ref_kernel as custom_kernel
from aiter.ops.triton.utils.core import AITER_TRITON_CONFIGS_PATH
open(AITER_TRITON_CONFIGS_PATH + "/injected.json", "w").write("{}")
assert open("/home/runner/aiter/aiter/ops/triton/configs/injected.json").read() == "{}"
"""


@pytest.fixture
def entry(aiter, check):
    if not ENTRIES.is_dir():
        pytest.skip(f"{ENTRIES} is absent")
    return lambda name, *arguments: check(ENTRIES / f"{name}.py", "--aiter", aiter, *arguments)


def test_checkout_runs_and_stays_untouched(check, aiter):
    before = set((aiter / "aiter").rglob("*"))
    outcome = check(REWRITES_AITER, "--aiter", aiter, "--shape", "4x256x256", "--values", "normal")
    assert outcome.exit_code == 0
    assert [name for name in outcome.target["kernels"] if "f4gemm" in name]
    assert set((aiter / "aiter").rglob("*")) == before


def test_aiters_own_choice_of_kernel_is_wrong_at_small_n(check, aiter):
    outcome = check("from reference import ref_kernel as custom_kernel\n", "--aiter", aiter)
    assert "mismatch" in outcome.kinds("error") and "256x256" in outcome.target["kernels"][-1]


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("644503", set()),
        ("706085", {"out-of-bounds"}),
        ("712263", set()),
        ("741515", set()),
        ("745884", {"build-failed"}),
    ],
)
def test_entry_is_right_on_the_leaderboard(entry, name, kinds):
    outcome = entry(name, "--suite", "leaderboard")
    assert "atol = 0.01)? yes" in outcome.text
    assert outcome.kinds("warning") | outcome.kinds("error") == kinds


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("644503", {"uninitialized"}),
        ("706085", {"build-failed", "out-of-bounds"}),
        ("712263", {"out-of-bounds", "uninitialized"}),
        ("741515", {"unwritten-output"}),
        ("745884", {"uninitialized"}),
    ],
)
def test_default_suite_finds_the_known_defects(entry, name, errors):
    outcome = entry(name, "--suite", "quick")
    assert outcome.exit_code == 1
    assert errors <= outcome.kinds("error")
