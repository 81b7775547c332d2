"""What the benchmarks that time whole commands share."""

import subprocess
import time
from pathlib import Path


def measure(*command: str | Path) -> tuple[float, int]:
    """Seconds, and the most resident bytes."""
    # A child of this process would start with this process's peak.
    timed = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    begin = time.perf_counter()
    result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - begin, int(result.stderr.split()[-1]) * 1024
