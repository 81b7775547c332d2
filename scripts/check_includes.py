"""Checks that includes point one way, as docs/architecture.md draws it."""

import re
import sys
from pathlib import Path

# A part may include itself and any part of an earlier level.
LEVELS = [
    {"base"},
    {"format", "wire", "profile"},
    {"recorder", "models"},
    {"link"},
    {"importers", "analysis"},
    {"exporters"},
    {"collector"},
    {"cli"},
]
# These run in other processes, and reach the recorder through the public SDK alone.
OUTSIDE = {"hooks": {"base", "wire"}, "runners": {"base", "wire", "hooks"}}


def allowed_parts(part: str) -> set[str]:
    if part in OUTSIDE:
        return OUTSIDE[part] | {part}
    allowed = {part}
    for level in LEVELS:
        if part in level:
            return allowed
        allowed |= level
    return set()


def violations(root: Path) -> list[str]:
    found = []
    for path in sorted([*root.glob("src/*/**/*"), *root.glob("include/**/*")]):
        if path.suffix not in {".h", ".hpp", ".cc"}:
            continue
        top, part = path.relative_to(root).parts[:2]
        allowed = allowed_parts(part) if top == "src" else set()
        for header in re.findall(r'^\s*#\s*include "([^"]+)"', path.read_text(), re.MULTILINE):
            if header.split("/")[0] not in allowed or ".." in header:
                found.append(f"{path.relative_to(root)} must not include {header}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
