"""Records Python scripts that use ONNX Runtime."""

import json
import re
import sys
import textwrap

from harness import report, within_reach
from hosts import alone, record

PRELUDE = """
import sys, threading
import numpy as np
import onnxruntime as ort
path = sys.argv[1]
options = ort.SessionOptions()
options.intra_op_num_threads = 1
feed = {"x": np.ones((1, 3, 32, 32), np.float32)}
"""


def rows(result):
    runs = result["runs"]["count"]
    keys = ("id", "name", "type", "kind", "link", "backend", "layers", "serves")
    return sorted(json.dumps([row["calls"] / runs, *map(row.get, keys)]) for row in result["rows"])


def without_times(log):
    return re.sub(r"[\d-]+ [\d:.]+ \[", "[", log)


def record_script(file, model, body, *flags, env=None, interpreter=sys.executable):
    """The report, if anything was recorded. The script must do the same without opline."""
    script = file.with_name("script.py")
    script.write_text(PRELUDE + textwrap.dedent(body))
    scratch = file.with_name("scratch")
    scratch.mkdir(exist_ok=True)
    command = [interpreter, *flags, script, model]
    options = {"cwd": file.parent, "env": {"TMPDIR": str(scratch), **(env or {})}}
    expected = alone(*command, **options)
    assert "AssertionError" not in expected.stderr, expected.stderr
    own_files = set(scratch.iterdir())
    result = record(file, *command, status=expected.returncode, **options)
    assert result.stdout == expected.stdout and set(scratch.iterdir()) == own_files
    own_errors = re.split(r"^(?:Model  |Pipeline  |opline: )", result.stderr, flags=re.MULTILINE)[0]
    assert without_times(own_errors) == without_times(expected.stderr)
    return None if "nothing was recorded" in result.stderr else within_reach(report(file))
