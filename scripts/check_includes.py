"""Checks the rules of docs/architecture.md: what may include what, and who may name a runtime."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

DATA = ["graph", "profile"]
INTERFACE = ["kit/runtime.h", "kit/run_support.h", "kit/runner/protocol.h"]
# Besides itself and base. An entry is a folder with all that is in it, or a file.
SHARED = {
    "base": [],
    "format": [],
    "graph": [],
    "recorder": ["format"],
    "profile": ["graph"],
    "models": ["graph"],
    "link": [*DATA, "models/model_format.h"],
    "kit/hook": [],
    "kit/runner": [],
    "kit/layers": [
        *DATA,
        "kit/runner/protocol.h",
        *(f"models/tflite/{name}.h" for name in ("reader", "schema", "signatures")),
    ],
    "kit/import": DATA,
    "kit": [*DATA, *INTERFACE, "kit/import", "link", "models/model_file.h"],
    "replay": [*DATA, "format", "kit/import/packet_reader.h"],
    "analysis": DATA,
    "exporters": [*DATA, "analysis", "format"],
    "collector": ["format", "recorder"],
    "live": [*DATA, "analysis", "collector", "format", "link/phases.h", "replay"],
    "machine": ["collector", "profile", "recorder"],
}
SHARED["driver"] = [
    *DATA,
    *INTERFACE,
    *("analysis", "collector", "format", "machine", "models/model_file.h", "recorder", "replay"),
]
SHARED["app"] = [*SHARED, "runtimes"]
SHARED["cli"] = [*SHARED["driver"], "app", "driver", "exporters", "live"]

# By the subfolder of a runtime, where "" is the runtime's own. "./" begins one of its subfolders.
IN_HOST = ["./abi", "kit/hook", "kit/layers", "models/onnx/bytes", "models/pte/reader.h"]
IN_COMMAND = ["./abi", *DATA, *INTERFACE, "kit/import", "link", "models"]
OF_A_RUNTIME = {
    "abi": [],
    "hook": IN_HOST,
    "runner": [*IN_HOST, "./hook", "kit/runner", "models/tflite/edits.h"],
    "client": ["./abi", "format", "recorder"],
    "server": ["./abi", "collector/packet_server.h", "format", "recorder"],
    "import": [*IN_COMMAND, "./resolve"],
    "resolve": IN_COMMAND,
    "tune": IN_COMMAND,
    "export": [*DATA, "analysis", "exporters"],
    "": [*IN_COMMAND, "./export", "./import", "./resolve", "./server", "./tune"],
}

MAY_NAME_RUNTIMES = ["runtimes", "models", "cli/main.cc"]  # The last is the command's help.
# Backends that belong to one runtime. The other names are read from the tree.
OTHER_NAMES = {"XNNPACK"}

TOKEN = re.compile(
    r"""(?P<skipped> //[^\n]* | /\*.*?\*/ | (?<!\w)'(?:\\.|[^'\\\n])+' )
      | ^[ \t]*\#[ \t]*include[ \t]*(?: "(?P<quoted>[^"]+)" | <(?P<angled>[^>]+)> )
      | R"(?P<mark>\w*)\((?P<raw>.*?)\)(?P=mark)"
      | "(?P<plain>(?:\\.|[^"\\\n])*)"
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def lies_in(path: str, places: list[str]) -> bool:
    return any(path == place or path.startswith(place + "/") for place in places)


def allowed_for(source: PurePosixPath) -> list[str] | None:
    """What a file, given from src/, may include. None if its folder has no rule."""
    folders = source.parent.parts
    if len(folders) >= 2 and folders[0] == "runtimes":
        home, part = f"runtimes/{folders[1]}/", "".join(folders[2:3])
        if part not in OF_A_RUNTIME:
            return None
        return ["base", home + part, *(one.replace("./", home) for one in OF_A_RUNTIME[part])]
    part = "/".join(folders[: 2 if folders[:1] == ("kit",) else 1])
    if part not in SHARED:
        return None
    return ["base", *SHARED[part]] + ([] if part == "kit" else [part])


def strings_in(text: str) -> Iterator[str]:
    for token in TOKEN.finditer(text):
        if string := token["raw"] or token["plain"]:
            yield string


def known_names(src: Path) -> set[str]:
    """The folders of runtimes and formats, and the titles, aliases and hooks of the runtimes."""
    names = {path.name for top in ("runtimes", "models") for path in src.glob(f"{top}/*/")}
    names = {name for name in names if "." not in name}
    for table in src.glob("runtimes/*/runtime.cc"):
        spelt = r"kAliases\s*=\s*\{[^}]*\}|\.(?:name|title)\s*=\s*\"[^\"]*\""
        names.update(strings_in("\n".join(re.findall(spelt, table.read_text()))))
    return names | OTHER_NAMES


def pattern_for(name: str) -> str:
    """A short name counts only as a whole word, and one such as ONE only in its capitals."""
    if len(name) > 3:
        return f"(?i:{re.escape(name)})"
    word = re.escape(name) if name.isupper() else f"(?i:{re.escape(name)})"
    return f"(?<![A-Za-z]){word}(?![A-Za-z])"


def problems_of(path: Path, root: Path, names: re.Pattern[str]) -> Iterator[str]:
    src, text = root / "src", path.read_text()
    allowed: list[str] | None = []
    may_name = False
    if path.is_relative_to(src):
        source = PurePosixPath(path.relative_to(src))
        allowed, may_name = allowed_for(source), lies_in(str(source), MAY_NAME_RUNTIMES)
    if allowed is None:
        yield "is in a folder that has no rule in scripts/check_includes.py"
        return
    for token in TOKEN.finditer(text):
        angled = token["angled"]
        header = token["quoted"] or (angled if angled and (src / angled).is_file() else None)
        if header and (".." in header or not lies_in(header, allowed)):
            yield f"must not include {header}"
    if not may_name:
        found = (match[0] for string in strings_in(text) for match in names.finditer(string))
        yield from (f"must not name {name} in a string" for name in dict.fromkeys(found))


def violations(root: Path) -> list[str]:
    longest_first = sorted(known_names(root / "src"), key=lambda name: (-len(name), name))
    names = re.compile("|".join(map(pattern_for, longest_first)))
    return [
        f"{path.relative_to(root)} {problem}"
        for path in sorted([*root.glob("src/**/*"), *root.glob("include/**/*")])
        if path.suffix in {".h", ".hpp", ".cc"}
        for problem in problems_of(path, root, names)
    ]


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
