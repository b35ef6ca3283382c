"""The hipcc and clang++ of our stand-in for ROCm. The first argument is the path that it was called by."""

import subprocess
import sys
from pathlib import Path

from .. import journal, rocm, settings
from . import compiler, diagnostics, originals

_HIP_SUFFIXES = (".hip", ".cu")
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx")
_LINKS_DEVICE_CODE = ["--hip-link", "--offload-arch=gfx950", "-no-hip-rt", "-nogpulib"]
_RUNTIME = [f"-L{settings.LIBRARY_DIR}", "-lmxv_hip", "-Xlinker", f"-rpath={settings.LIBRARY_DIR}"]


def main(tool: Path, arguments: list[str]) -> int:
    is_hipcc = tool.name in rocm.HIPCC_NAMES
    names_language = any(argument.startswith("-x") for argument in arguments)
    suffixes = _HIP_SUFFIXES + _CPP_SUFFIXES if is_hipcc else _HIP_SUFFIXES
    sources = [argument for argument in arguments if argument.endswith(suffixes) and not argument.startswith("-")]
    is_hip = compiler.is_hip(arguments) or bool(sources and not names_language)
    if "--version" in arguments:
        print(f"HIP version: {rocm.HIP_VERSION}")
    if "-print-targets" in arguments:
        # CMake learns from this line where ROCm's packages are.
        print(f"Found HIP installation: {str(tool.absolute().parents[1]).removesuffix('/llvm')}, ", file=sys.stderr)
    try:
        flags = _flags(arguments, [] if names_language else sources, is_hip, is_hipcc)
    except journal.BuildError as error:
        print(error, file=sys.stderr)
        return 1

    what = " ".join(Path(source).name for source in sources) or f"What was given to {tool.name}"
    result = _compile(flags, what, is_hip)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.returncode


def _flags(arguments: list[str], hip_sources: list[str], is_hip: bool, is_hipcc: bool) -> list[str]:
    if any("amdgcn" in argument and "target" in argument for argument in arguments) or "amdgcn-amd-amdhsa" in arguments:
        # Assembly and objects for the GPU name it with -mcpu, and need none of HIP's flags.
        return ["-nogpulib", *compiler.without_rocm(arguments)]
    has_input = any(not argument.startswith("-") for argument in arguments)
    wants_runtime = is_hip or is_hipcc or "--hip-link" in arguments or "-lamdhip64" in arguments
    runtime = _RUNTIME if has_input and wants_runtime else []
    if is_hip:
        translated = [word for argument in arguments for word in _translated(argument, hip_sources)]
        return [*compiler.hip_flags(translated), *runtime]
    links_device_code = "-fgpu-rdc" in arguments or "--hip-link" in arguments
    return [*compiler.host_flags(arguments), *(_LINKS_DEVICE_CODE if links_device_code else []), *runtime]


def _translated(argument: str, hip_sources: list[str]) -> list[str]:
    if argument in hip_sources:
        return ["-xhip", argument, "-xnone"]
    return ["--cuda-device-only", "-c"] if argument == "--genco" else [argument]


def _compile(flags: list[str], what: str, is_hip: bool) -> subprocess.CompletedProcess[str]:
    result = compiler.run(flags, Path.cwd())
    has_real_headers = False
    if result.returncode:
        failure = diagnostics.judge_compile(result.stderr, flags, Path.cwd())
        if failure.is_gap and originals.hip_headers():
            second = compiler.run(compiler.with_real_hip_headers(flags), Path.cwd())
            has_real_headers = second.returncode == 0
            result = second if has_real_headers else result
        if result.returncode:
            failure.report(what)
            if failure.is_gap:
                result.stderr += (
                    "hipcc: mxverify's stand-in for ROCm lacks what this needs. It may compile with ROCm.\n"
                )
    if is_hip and not result.returncode:
        journal.note(compiler.origins(has_real_headers))
    return result


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
