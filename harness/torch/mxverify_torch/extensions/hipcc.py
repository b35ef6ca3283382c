"""The hipcc and clang++ of our stand-in for ROCm. The first argument is the name it was called by."""

import sys
from pathlib import Path

from .. import journal, rocm
from . import compiler, diagnostics

_HIP_SUFFIXES = (".hip", ".cu")
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx")


def main(tool: str, arguments: list[str]) -> int:
    suffixes = _HIP_SUFFIXES + _CPP_SUFFIXES if tool == "hipcc" else _HIP_SUFFIXES
    sources = [argument for argument in arguments if argument.endswith(suffixes)]
    if sources or compiler.is_hip(arguments):
        try:
            arguments = compiler.hip_flags([word for argument in arguments for word in _translated(argument, sources)])
        except journal.BuildError as error:
            print(error, file=sys.stderr)
            return 1
    elif "--version" in arguments:
        print(f"HIP version: {rocm.HIP_VERSION}")
    else:
        # Assembly and objects name their GPU with -mcpu, and need none of HIP's flags.
        arguments = compiler.without_rocm(arguments)

    result = compiler.run(arguments, Path.cwd())
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    if result.returncode:
        what = " ".join(Path(source).name for source in sources) or f"What was given to {tool}"
        diagnostics.judge_compile(result.stderr, arguments, Path.cwd()).report(what)
    return result.returncode


def _translated(argument: str, sources: list[str]) -> list[str]:
    if argument in sources:
        return ["-xhip", argument, "-xnone"]
    return ["--cuda-device-only", "-c"] if argument == "--genco" else [argument]


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).name, sys.argv[2:]))
