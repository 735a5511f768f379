"""The time and peak memory of whole processes."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

OURS = [sys.executable, "-m", "wfst_asr"]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    output: str
    seconds: float
    cpu: float
    megabytes: float  # Never less than the caller had when it started the process.


def cpu_seconds():
    """Of this process and of the children that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(command, *, cache=None, statuses=(0,), **options):
    """Run a command with its own `cache` folder. It must end with one of `statuses`."""
    # An installed package has its bytecode.
    environment = os.environ | _ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
    if cache:
        environment["WFST_ASR_CACHE"] = str(cache)
    command, started = list(map(str, command)), time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True, **options
        ) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in statuses:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} went wrong:\n{errors.read()}")
    cpu = usage.ru_utime + usage.ru_stime
    return Run(output, seconds, cpu, usage.ru_maxrss * _MAXRSS_UNIT / 1e6)
