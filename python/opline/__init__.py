"""Says where a neural network's inference time goes, in terms of the model as it was written."""

from opline._command import run
from opline._core import version as __version__
from opline._diff import diff
from opline._error import Error
from opline._parquet import to_parquet
from opline._profile import Diff, Profile, load
from opline._recording import Recording, record, scope

__all__ = [
    "Diff",
    "Error",
    "Profile",
    "Recording",
    "__version__",
    "diff",
    "load",
    "record",
    "run",
    "scope",
    "to_parquet",
]
