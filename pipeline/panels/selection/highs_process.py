"""Runs HiGHS in a child process. In this process it would ignore Ctrl-C, and can overrun its time limit."""

import pickle
import subprocess
import sys
import time
from collections.abc import Mapping

from scipy.optimize import OptimizeResult, milp

GRACE_SECONDS = 1.0
# HiGHS prints to standard output, so the result follows this marker on standard error.
RESULT_MARKER = b"\0result\0"


def run_milp_until(deadline: float, arguments: Mapping[str, object]) -> OptimizeResult:
    """Call `scipy.optimize.milp` with `arguments`. `deadline` is a value of `time.time()`."""
    try:
        process = subprocess.run(
            [sys.executable, "-P", __file__],
            input=pickle.dumps((deadline, arguments)),
            capture_output=True,
            timeout=deadline - time.time() + GRACE_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        return OptimizeResult(x=None, success=False)
    return pickle.loads(process.stderr.partition(RESULT_MARKER)[2])


if __name__ == "__main__":
    end_time, program = pickle.load(sys.stdin.buffer)
    # Presolve does not check the time limit.
    options = {"mip_rel_gap": 0, "presolve": False, "time_limit": max(end_time - time.time(), 0.001)}
    sys.stderr.buffer.write(RESULT_MARKER + pickle.dumps(milp(**program, options=options)))
