"""The parts of ROCm and torch that this machine really has: in an installation of ROCm, or in Python packages."""

import functools
import hashlib
import importlib.util
import os
import subprocess
from pathlib import Path

from .. import settings

_OTHER_DEVICE_LIBRARIES = ("lib/amdgcn/bitcode", "lib/llvm-*/lib/clang/*/amdgcn/bitcode", "lib/*/amdgcn/bitcode")


def package_dir(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def _first_holding(file: str, in_rocm: str, in_triton: str) -> Path | None:
    triton = package_dir("triton")
    # A submission finds our stand-in at /opt/rocm.
    is_ours = (settings.installed_rocm() / "include/hip/compact").exists()
    folders = [] if is_ours else [settings.installed_rocm() / in_rocm]
    folders += [triton / "backends/amd" / in_triton] if triton else []
    return next((folder for folder in folders if (folder / file).exists()), None)


@functools.cache
def hip_headers() -> Path | None:
    return _first_holding("hip/amd_detail/amd_hip_runtime.h", "include", "include")


@functools.cache
def device_libraries() -> Path | None:
    """The folder of ocml.bc and ockl.bc, if this clang can read them."""
    if chosen := os.environ.get("HIP_DEVICE_LIB_PATH"):
        folders = [Path(chosen)]
    elif first := _first_holding("ocml.bc", "amdgcn/bitcode", "lib"):
        folders = [first]
    else:
        prefixes = map(Path, filter(None, [os.environ.get("CONDA_PREFIX"), "/usr"]))
        folders = [
            found for prefix in prefixes for pattern in _OTHER_DEVICE_LIBRARIES for found in prefix.glob(pattern)
        ]
    return next((each for each in folders if (each / "ocml.bc").exists() and _options_library(each, ()).exists()), None)


def device_library_flags(flags: list[str]) -> list[str]:
    """`flags` are the program's own, some of which choose other code in the libraries."""
    if not (folder := device_libraries()):
        return []
    libraries = [folder / "ocml.bc", folder / "ockl.bc", _options_library(folder, tuple(flags))]
    paths = [f"--hip-device-lib-path={library.parent}" for library in libraries[1:]]
    return ["-DMXV_HIP_HAS_OCML", "--offloadlib", *paths, *(f"--hip-device-lib={each.name}" for each in libraries)]


def _options_library(folder: Path, flags: tuple[str, ...]) -> Path:
    """The constants by which ROCm's compiler tells the libraries of its options.

    It is left unbuilt if clang is too old for the libraries in `folder`.
    """
    is_fast = "-ffast-math" in flags or "-Ofast" in flags
    switches = {
        "finite_only_opt": is_fast or "-ffinite-math-only" in flags,
        "unsafe_math_opt": is_fast or "-funsafe-math-optimizations" in flags,
        "daz_opt": "-fgpu-flush-denormals-to-zero" in flags,
        "correctly_rounded_sqrt32": "-fno-hip-fp32-correctly-rounded-divide-sqrt" not in flags,
        "wavefrontsize64": True,
    }
    values = {name: f"i8 {int(value)}" for name, value in switches.items()}
    values |= {"ABI_version": "i32 600", "ISA_version": "i32 9500"}
    source = "".join(f"@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {values[name]}\n" for name in values)
    stamps = [(str(path), path.stat().st_mtime_ns) for path in (settings.clang(), folder / "ocml.bc")]
    library = settings.cache() / "objects" / f"{hashlib.sha256(repr((stamps, source)).encode()).hexdigest()[:32]}.bc"
    if library.exists():
        return library
    target = ["--target=amdgcn-amd-amdhsa", "--offloadlib", "-nogpulib"]
    command = [str(settings.clang()), *target, "-w", "-c", "-emit-llvm", "-xir"]
    if _succeeds(*command, str(folder / "ocml.bc"), "-o", os.devnull):
        built = subprocess.run([*command, "-", "-o", "-"], input=source.encode(), capture_output=True, check=True)
        settings.store(library, built.stdout)
    return library


@functools.cache
def _succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def torch_header_flags() -> list[str]:
    if not (torch := package_dir("torch")):
        return []
    folders = (settings.PACKAGE_DIR / "real_torch", torch / "include", torch / "include/torch/csrc/api/include")
    return [f"-I{folder}" for folder in folders]
