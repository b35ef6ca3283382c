"""What the checker tells the worker, beyond the settings of mxverify_torch."""

import os
from pathlib import Path

FILE = Path(os.environ["MXVERIFY_RUNNER_FILE"])
#: Empty if the whole file is an entry to a task.
FUNCTION = os.environ["MXVERIFY_RUNNER_FUNCTION"]
SCRATCH = Path(os.environ["MXVERIFY_SCRATCH_DIR"])
