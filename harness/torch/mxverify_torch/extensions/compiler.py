"""Runs clang as ROCm's compilers would be run."""

import re
import subprocess
from pathlib import Path

from .. import journal, settings
from . import originals

HIP_INCLUDE_DIR = settings.SHARE_DIR / "include"
TORCH_INCLUDE_DIR = settings.PACKAGE_DIR / "include"
HIP_CONFIG = f"--config={settings.SHARE_DIR / 'hip.cfg'}"

#: The emulator supplies these to the whole process, or nothing needs them.
_PROVIDED = re.compile(r"-l(amdhip64|hiprtc|cuda|cudart|c10\w*|torch\w*)$|--rocm-[\w-]*path=")
_ARCHITECTURE = re.compile(r"--(offload-arch|amdgpu-target|cuda-gpu-arch)=(.*)")
_UNKNOWN_LLVM_OPTION = re.compile(r"Unknown command line argument '([^']+)'")


def is_hip(flags: list[str]) -> bool:
    return "-xhip" in flags or ("-x", "hip") in zip(flags, flags[1:], strict=False)


def without_rocm(flags: list[str]) -> list[str]:
    return [flag for flag in flags if not _PROVIDED.match(flag) and not _ARCHITECTURE.match(flag)]


def host_flags(flags: list[str]) -> list[str]:
    """The usual host compiler is g++, which only warns of narrowing."""
    return ["-isystem", str(HIP_INCLUDE_DIR), "-D__HIP_PLATFORM_AMD__=1", "-Wno-c++11-narrowing", *without_rocm(flags)]


def hip_flags(flags: list[str]) -> list[str]:
    """Raises BuildError if `flags` ask only for other GPUs."""
    named = [match[2] for flag in flags if (match := _ARCHITECTURE.match(flag))]
    if named and not any("gfx950" in name or name == "native" for name in named):
        raise journal.build_failed("The HIP code", f"it is built for {', '.join(named)}, and an MI355X is gfx950")
    ours = [HIP_CONFIG, "-DMXV_HIP_ALL_STD_HEADERS", "--offload-arch=gfx950", "-O3", "-gline-tables-only"]
    # Without it, a load that is moved out of its loop takes the line of its new neighbour.
    ours.append("-mllvm=-use-unknown-locations=Enable")
    return [
        *ours,
        *originals.device_library_flags([*flags, *settings.cflags()]),
        *without_rocm(flags),
        *settings.cflags(),
    ]


def with_real_hip_headers(flags: list[str]) -> list[str]:
    """Ours come last, for the headers that the real set at hand lacks."""
    real = ["-D__HIP_PLATFORM_AMD__=1", *(f"-I{folder}" for folder in [originals.hip_headers()] if folder)]
    if HIP_CONFIG in flags:
        real += ["-nogpuinc", "-nogpulib", "-no-hip-rt", "-include", "hip/compact/printf.h"]
        real += ["-include", "__clang_hip_runtime_wrapper.h"]
    return [*real, "-idirafter", str(HIP_INCLUDE_DIR), *(flag for flag in flags if flag != HIP_CONFIG)]


def origins(real_headers: bool) -> str:
    """Other headers or another math library give other machine code, and can give other last bits."""
    headers = f"HIP's own headers in {originals.hip_headers()}" if real_headers else "mxverify's compact HIP headers"
    folder = originals.device_libraries()
    math = (
        f"ROCm's math library in {folder}" if folder else "mxverify's math library, whose last bits may not be ROCm's"
    )
    return f"HIP code was built with {headers}, and {math}."


def run(arguments: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    """ROCm's LLVM has tuning options that others lack. They are left out, and the report says so."""
    while True:
        command = [
            str(settings.clang()),
            "-Wno-unused-command-line-argument",
            "-Qunused-arguments",
            "-fno-color-diagnostics",
            *arguments,
        ]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        unknown = _UNKNOWN_LLVM_OPTION.search(result.stderr)
        fewer = _without_llvm_option(arguments, unknown[1]) if unknown else arguments
        if not unknown or fewer == arguments:
            return result
        journal.note(f"This clang has no option -mllvm {unknown[1]}, so it was left out.")
        arguments = fewer


def _without_llvm_option(arguments: list[str], option: str) -> list[str]:
    kept: list[str] = []
    for argument in arguments:
        if argument == option and kept[-1:] == ["-mllvm"]:
            kept.pop()
        elif argument != f"-mllvm={option}":
            kept.append(argument)
    return kept
