#!/usr/bin/env python3
"""Tries `mxverify run` on other projects' own tests and programs. It is too slow for CI.

Give it checkouts that you have; it fetches nothing and changes none of them. It prints a line for each trial, and exits
with 1 if any came out otherwise than expected.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from small_cases import CASES

HERE = Path(__file__).resolve().parent
PYTEST = ["pytest", "-q", "-p", "no:cacheprovider"]
TRITON_KERNELS = "aiter/ops/triton/_triton_kernels"
BASIC_EXAMPLES = """bandwidth bit_extract cooperative_groups device_globals device_query dynamic_shared events gpu_arch
    hello_world inline_assembly matrix_multiplication module_api moving_average multi_gpu_data_transfer occupancy
    runtime_compilation saxpy shared_memory streams texture_management warp_shuffle""".split()
APPLICATIONS = "bitonic_sort convolution floyd_warshall histogram monte_carlo_pi prefix_sum".split()
#: They need textures and hipRAND.
UNSUPPORTED_EXAMPLES = {"texture_management", "monte_carlo_pi"}
#: They launch no kernel: the first two never do, and the last not with one GPU.
IDLE_EXAMPLES = {"bandwidth", "device_query", "multi_gpu_data_transfer"}


@dataclass(frozen=True)
class Edit:
    """Replaces the first `old` in a copy of the file. An error must then name the line that holds `culprit`."""

    file: str
    old: str
    new: str
    kind: str = ""
    culprit: str = ""


#: aiter's MoE kernels load A's scales for the padding of a block of tokens, one row past their end.
MOE_MENDS = [
    Edit(
        f"{TRITON_KERNELS}/moe/{name}.py",
        "mask=mask_ak_scale[None, :]",
        "mask=token_mask[:, None] & mask_ak_scale[None, :]",
    )
    for name in ("moe_op_mxfp4", "moe_op_mxfp4_silu_fused")
]
AITER_FAULTS = {
    "quant/test_quant_mxfp4.py": Edit(
        f"{TRITON_KERNELS}/quant/quant.py", "out_tensor, mask=out_mask)", "out_tensor)", "out-of-bounds", "out_tensor)"
    ),
    "gemm/batched/test_batched_gemm_afp4wfp4.py": Edit(
        f"{TRITON_KERNELS}/gemm/batched/batched_gemm_afp4wfp4.py",
        "c, mask=c_mask)",
        "c)",
        "out-of-bounds",
        "c_ptrs, c)",
    ),
}
EXAMPLE_FAULTS = {
    "HIP-Basic/matrix_multiplication": Edit("main.hip", "__syncthreads();", "", "lds-race", "_values["),
    "HIP-Basic/saxpy": Edit("main.hip", "if(global_idx < size)", "", "out-of-bounds", "d_y[global_idx] ="),
    "Applications/histogram": Edit("main.hip", "__syncthreads();", "", "lds-race", "thread_bins["),
}

Result = tuple[bool, str]


class Sweep:
    def __init__(self, mxverify: Path, scratch: Path, cases: int) -> None:
        self._mxverify, self._scratch = mxverify, scratch
        path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        self._variables = {"SWEEP_CASES": str(cases), "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}

    def run(self, folder: Path, *arguments: str | Path) -> dict:
        report = Path(tempfile.mkdtemp(dir=self._scratch), "report.json")
        command = [self._mxverify, "run", "--json", report, *arguments]
        result = subprocess.run(
            command, cwd=folder, env=os.environ | self._variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return json.loads(report.read_text()) | {"last_words": result.stdout.decode(errors="replace")[-2000:]}

    def edited(self, original: Path, edits: list[Edit]) -> Path:
        """A tree of links, in which only the edited files are copies."""
        copy = Path(tempfile.mkdtemp(dir=self._scratch), original.name)
        shutil.copytree(original, copy, copy_function=os.symlink, ignore=shutil.ignore_patterns(".git"))
        for edit in edits:
            text = (original / edit.file).read_text()
            assert edit.old in text, f"{edit.file} no longer holds {edit.old}"
            (copy / edit.file).unlink()
            (copy / edit.file).write_text(text.replace(edit.old, edit.new, 1))
        return copy

    def aiter_tests(self, checkout: Path, files: list[str]) -> dict:
        paths = [f"op_tests/triton_tests/{file}" for file in files]
        return self.run(checkout, "--aiter", checkout, *PYTEST, "-p", "small_cases", *paths)

    def aiter(self, checkout: Path) -> Iterator[Result]:
        report = self.aiter_tests(checkout, list(CASES))
        for file in CASES:
            outcomes = Counter(test["outcome"] for test in report["tests"] if f"/{file}::" in test["name"])
            if file == "moe/test_moe_mx.py":
                yield kinds_of_errors(report) == {"out-of-bounds"}, f"{file} reads past A's scales: {dict(outcomes)}"
                mended = self.aiter_tests(self.edited(checkout, MOE_MENDS), [file])
                yield passed(mended, f"{file}, with those loads masked")
            else:
                yield set(outcomes) - {"skipped"} == {"passed"}, f"{file}: {dict(outcomes)}"

        script = self.run(
            self._scratch, "--aiter", checkout, checkout / "op_tests/test_gemm_a4w4.py", "-mnk", "32,256,512"
        )
        is_right, text = passed(script, "op_tests/test_gemm_a4w4.py")
        yield is_right and "passed~" in script["last_words"], text
        for file, fault in AITER_FAULTS.items():
            yield found(self.aiter_tests(self.edited(checkout, [fault]), [file]), fault)
        yield self.decodes(sorted(checkout.glob("hsa/gfx950/**/*.co")))
        if (checkout / "aiter/ops/mha_v4.py").exists():
            # These kernels rely on timing in ways that the sanitizers report. Here only their results count.
            (self._scratch / "known").write_text("*attention*MXFP4* out-of-bounds\n")
            options = ["--aiter", checkout, "--no-sanitize", "--known-failures", "known"]
            yield passed(self.run(self._scratch, *options, *PYTEST, HERE / "assembly_kernels.py"), "rare instructions")

    def own(self) -> Iterator[Result]:
        report = self.run(self._scratch, HERE / "real_torch_headers.py")
        is_right, text = passed(report, "an extension that needs torch's own headers")
        yield is_right and "torch's own headers" in "".join(report["notes"]), text

    def flydsl(self, checkout: Path) -> Iterator[Result]:
        """Its first example launches on a new stream, which does not wait for the inputs to be made."""
        example = "01-vectorAdd.py"
        report = self.run(checkout / "examples", example)
        yield kinds_of_errors(report) == {"stream-race"}, f"{example} has a stream-race"
        mend = Edit(example, "torch.cuda.Stream()", "torch.cuda.current_stream()")
        yield passed(self.run(self.edited(checkout / "examples", [mend]), example), f"{example}, on the current stream")

    def decodes(self, files: list[Path]) -> Result:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = pool.map(lambda file: subprocess.run([self._mxverify, "isa", file], capture_output=True), files)
            refused = [file.name for file, result in zip(files, results, strict=True) if result.returncode]
        return not refused, f"{len(files) - len(refused)} of {len(files)} code objects decode {refused[:5] or ''}"

    def example(self, checkout: Path, folder: str, edits: list[Edit]) -> dict:
        """With the example's own Makefile, in a copy."""
        root = Path(tempfile.mkdtemp(dir=self._scratch))
        (root / "Common").symlink_to(checkout / "Common")
        (root / folder).parent.mkdir()
        self.edited(checkout / folder, edits).rename(root / folder)
        (root / "sweep.mk").write_text("sweep: $(EXAMPLE)\n\t./$<\n")
        return self.run(root / folder, "make", "-f", "Makefile", "-f", root / "sweep.mk", "sweep")

    def rocm_examples(self, checkout: Path) -> Iterator[Result]:
        folders = [f"HIP-Basic/{name}" for name in BASIC_EXAMPLES] + [f"Applications/{name}" for name in APPLICATIONS]
        for folder in folders:
            report = self.example(checkout, folder, [])
            if Path(folder).name in UNSUPPORTED_EXAMPLES:
                yield report["verdict"] == "unchecked" and report["exit_status"] != 0, f"{folder} is refused"
            elif Path(folder).name in IDLE_EXAMPLES:
                is_idle = report["unchecked_reasons"] == ["no kernel was launched"] and report["exit_status"] == 0
                yield is_idle and not kinds_of_errors(report), f"{folder} runs, and launches no kernel"
            else:
                yield passed(report, folder)
        for folder, fault in EXAMPLE_FAULTS.items():
            yield found(self.example(checkout, folder, [fault]), fault, folder)


def kinds_of_errors(report: dict) -> set[str]:
    return {finding["kind"] for finding in report["findings"] if finding["severity"] == "error"}


def passed(report: dict, what: str) -> Result:
    warnings = sorted({finding["kind"] for finding in report["findings"]})
    text = f"{what}: {report['launches']} launches" + (f", findings of {', '.join(warnings)}" if warnings else "")
    return (True, text) if report["verdict"] == "pass" else (False, f"{text}\n{report['last_words']}")


def found(report: dict, fault: Edit, folder: str = "") -> Result:
    places = [
        place
        for finding in report["findings"]
        if (finding["kind"], finding["severity"]) == (fault.kind, "error")
        for place in finding["locations"]
        if place["file"].endswith(fault.file)
        and fault.culprit in Path(place["file"]).read_text().split("\n")[place["line"] - 1]
    ]
    line = places[0]["line"] if places else "no line"
    return bool(places), f"planted {fault.kind} in {Path(folder, fault.file)}: found at {line}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mxverify", type=Path, default=HERE.parents[1] / "build/bin/mxverify")
    parser.add_argument(
        "--aiter", type=Path, action="append", default=[], help="a checkout of ROCm/aiter; may be repeated"
    )
    parser.add_argument("--rocm-examples", type=Path, help="a checkout of ROCm/rocm-examples")
    parser.add_argument("--flydsl", type=Path, help="a checkout of ROCm/FlyDSL; its package must be installed")
    parser.add_argument(
        "--cases", type=int, default=4, help="how many parametrisations of each of aiter's shapes to run"
    )
    arguments = parser.parse_args()

    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        sweep = Sweep(arguments.mxverify.resolve(), Path(scratch), arguments.cases)
        parts = [(checkout, sweep.aiter(checkout.resolve())) for checkout in arguments.aiter]
        if arguments.rocm_examples:
            parts.append((arguments.rocm_examples, sweep.rocm_examples(arguments.rocm_examples.resolve())))
        if arguments.flydsl:
            parts.append((arguments.flydsl, sweep.flydsl(arguments.flydsl.resolve())))
        for checkout, results in [*parts, (HERE, sweep.own())]:
            print(checkout)
            for is_expected, text in results:
                print(f"  {'ok ' if is_expected else 'BAD'} {text}", flush=True)
                failures += not is_expected
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
