"""ROCm/aiter for a submission: a real checkout if there is one, and otherwise its common calls, modelled."""

HOW_TO_GET = (
    "Get aiter with `git clone https://github.com/ROCm/aiter && git -C aiter checkout f3be04a12a`, "
    "and pass `--aiter aiter`."
)
