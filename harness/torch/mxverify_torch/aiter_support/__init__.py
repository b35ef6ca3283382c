"""ROCm/aiter: a real checkout if there is one, and otherwise its common calls, modelled."""

COMMIT = "f3be04a12a"
HOW_TO_GET = (
    f"Get aiter with `git clone https://github.com/ROCm/aiter && git -C aiter checkout {COMMIT}`, "
    "and pass `--aiter aiter`."
)
