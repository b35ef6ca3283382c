"""Compiles the device's and the host's side of a HIP unit at the same time. clang would take one after the other."""

import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import compiler

Result = subprocess.CompletedProcess[str]

#: By this name, a host side that was compiled alone asks for its device code.
_BUNDLE_SYMBOL = re.compile(rb"(__hip_fatbin_[0-9a-f]+)\0")
#: Some flags choose other ways to ask, and are left to clang.
_ASKS_FOR_DEVICE_CODE = re.compile(rb"__hip_fatbin|offload")
_BUNDLE_SOURCE = """
.section .hip_fatbin, "a"
.p2align 12
.globl {symbol}
.hidden {symbol}
{symbol}: .incbin "{bundle}"
.section .note.GNU-stack, ""
"""
#: Units are compiled side by side too, and some take gigabytes.
_cores = threading.Semaphore(os.cpu_count() or 1)


def preprocess(arguments: list[str], folder: Path) -> Result:
    if not compiler.is_hip(arguments):
        return _run([*arguments, "-E"], folder)
    return _run_sides([*arguments, "-E"], [*arguments, "-E"], folder)


def compile_object(arguments: list[str], output: Path) -> Result:
    """The compiler runs in the folder of `output`, whose name must differ from unit to unit."""
    folder, name = output.parent, output.stem
    if compiler.is_hip(arguments):
        # The sides know each other's static variables by the unit's id.
        both = [f"-cuid={name}", *arguments, "-c", "-o"]
        bundle, host, source = f"{name}.bundle", f"{name}.host.o", f"{name}.s"
        result = _run_sides([*both, bundle], [*both, host], folder)
        if result.returncode:
            return result
        contents = (folder / host).read_bytes()
        if not _ASKS_FOR_DEVICE_CODE.search(contents):
            (folder / host).rename(output)
            return result
        if symbol := _BUNDLE_SYMBOL.search(contents):
            (folder / source).write_text(_BUNDLE_SOURCE.format(symbol=symbol[1].decode(), bundle=bundle))
            joined = _run(["-r", "-fuse-ld=lld", host, source, "-o", output.name], folder)
            if not joined.returncode:
                return joined
    return _run([*arguments, "-c", "-o", output.name], folder)


def _run_sides(device: list[str], host: list[str], folder: Path) -> Result:
    """As with clang, an error on the device's side hides those on the host's."""
    with ThreadPoolExecutor() as pool:
        commands = ([*device, "--cuda-device-only"], [*host, "--cuda-host-only"])
        first, second = pool.map(_run, commands, [folder] * 2)
    if first.returncode:
        return first
    return Result(second.args, second.returncode, first.stdout + second.stdout, first.stderr + second.stderr)


def _run(arguments: list[str], folder: Path) -> Result:
    with _cores:
        return compiler.run(arguments, folder)
