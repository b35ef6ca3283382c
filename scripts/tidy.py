"""Runs clang-tidy on every C++, HIP and CUDA file that is new to it.

A file counts as new if it, a project header that it includes, or the settings have changed since it last passed.
Usage: tidy.py BUILD_FOLDER STAMP_FOLDER [INCLUDE_FOLDER...]
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = [ROOT, ROOT / "harness", ROOT / "tests"]
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


@cache
def includes_of(file: Path) -> list[Path]:
    candidates = (
        folder / name for name in INCLUDE.findall(file.read_text()) for folder in [file.parent, *INCLUDE_FOLDERS]
    )
    return [path.resolve() for path in candidates if path.is_file()]


def fingerprint(file: Path) -> str:
    reached = [file]
    for each in reached:
        reached += [header for header in includes_of(each) if header not in reached]
    digest = hashlib.sha256(str(file.relative_to(ROOT)).encode())
    for each in [ROOT / ".clang-tidy", Path(__file__), *reached]:
        digest.update(each.read_bytes())
    return digest.hexdigest()


def cuda_toolkit(build: Path) -> Path | None:
    """The toolkit that the build uses, if it holds the Hopper variants."""
    nvcc = re.search(r"^CUDAToolkit_NVCC_EXECUTABLE:\w+=(.+)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    is_used = (build / "lib/mxverify/variants/cuda").is_dir()
    return Path(nvcc[1]).resolve().parents[1] if nvcc and is_used else None


@cache
def compiled_files(build: Path) -> set[Path]:
    """Writes their commands to the folder `tidy` in `build`. Each file of a batch gets the batch's."""
    entries = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = entry["file"]
        members = INCLUDE.findall(Path(file).read_text()) if "/Unity/" in file else [file]
        entries += [entry | {"file": each, "command": entry["command"].replace(file, each)} for each in members]
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(entries))
    return {Path(entry["file"]).resolve() for entry in entries}


def command_for(file: Path, build: Path, includes: list[Path]) -> list[str]:
    command = ["clang-tidy-22", "--quiet", str(file)]
    if file in compiled_files(build):
        return [*command, "-p", str(build / "tidy"), "--extra-arg=-Wno-everything"]
    # The rest is GPU code, which CMake compiles by custom commands, or belongs to another build.
    share = build / "share/mxverify"
    flags = {
        ".hip": ["-xhip", f"--config={share}/hip.cfg", "--offload-arch=gfx950", "--cuda-device-only"],
        ".cu": ["-xcuda", f"--cuda-path={cuda_toolkit(build)}", "--offload-arch=sm_90a", "--cuda-device-only"],
        ".cpp": ['-DMXV_OPENBLAS=""', *(f"-isystem{folder}" for folder in [share / "include", *includes])],
    }[file.suffix]
    return [*command, "--", *flags, "-std=c++20", "-Wno-everything", *(f"-I{folder}" for folder in INCLUDE_FOLDERS)]


def passes(file: Path, command: list[str], stamps: Path) -> bool:
    stamp = stamps / fingerprint(file)
    if stamp.exists():
        return True
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build, stamps, *includes = (Path(argument).resolve() for argument in sys.argv[1:])
    stamps.mkdir(parents=True, exist_ok=True)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.hip", "*.cu"]
    if cuda_toolkit(build) is None:
        print("lint: this build has no CUDA toolkit, so clang-tidy leaves out kernels/cuda and tests/cuda")
        listing += [":!kernels/cuda", ":!tests/cuda"]
    files = [ROOT / name for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()]
    commands = {file: command_for(file, build, includes) for file in files}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda file: passes(file, commands[file], stamps), files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
