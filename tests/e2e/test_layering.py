"""scripts/check_includes.py, on small trees that each break one rule."""

import subprocess
import sys

import pytest
from harness import ROOT

TABLE = """
constexpr std::array<std::string_view, 1> kAliases = {"Fast Net"};
extern constexpr RuntimeInfo kRuntimeInfo{.name = "quick", .title = "ONE"};
"""


@pytest.fixture
def check(tmp_path):
    def with_file(name, text):
        files = {"runtimes/quick/runtime.cc": TABLE, "models/nnef/reader.h": "", name: text}
        for file, content in files.items():
            (tmp_path / "src" / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "src" / file).write_text(content)
        command = [sys.executable, ROOT / "scripts/check_includes.py", tmp_path]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == (1 if result.stderr else 0)
        return result.stderr

    return with_file


@pytest.mark.parametrize(
    ("source", "allowed", "refused"),
    [
        ("profile/a.cc", "base/b.h", "format/b.h"),
        ("profile/a.cc", "graph/b.h", "base/../format/b.h"),
        ("link/a.cc", "models/model_format.h", "models/nnef/reader.h"),
        ("analysis/cost/a.cc", "graph/b.h", "link/b.h"),
        ("exporters/a.cc", "analysis/b.h", "runtimes/quick/export/b.h"),
        ("collector/a.cc", "recorder/b.h", "driver/b.h"),
        ("recorder/a.cc", "format/b.h", "runtimes/quick/client/b.h"),
        ("driver/a.cc", "kit/runtime.h", "app/load.h"),
        ("driver/a.cc", "kit/runner/protocol.h", "kit/runner/serve.h"),
        ("cli/a.cc", "app/load.h", "runtimes/quick/import/b.h"),
        ("app/a.cc", "runtimes/quick/import/b.h", "cli/b.h"),
        ("kit/a.h", "kit/import/b.h", "kit/hook/b.h"),
        ("kit/hook/pools/a.cc", "kit/hook/b.h", "kit/import/b.h"),
        ("kit/import/a.cc", "profile/b.h", "runtimes/quick/abi/b.h"),
        ("runtimes/quick/abi/a.cc", "base/b.h", "runtimes/quick/hook/b.h"),
        ("runtimes/quick/hook/a.cc", "kit/hook/b.h", "recorder/b.h"),
        ("runtimes/quick/hook/a.cc", "runtimes/quick/abi/b.h", "runtimes/other/abi/b.h"),
        ("runtimes/quick/runner/a.cc", "runtimes/quick/hook/b.h", "profile/b.h"),
        ("runtimes/quick/resolve/a.cc", "link/b.h", "analysis/b.h"),
        ("runtimes/quick/import/a.cc", "kit/import/b.h", "runtimes/quick/hook/b.h"),
        ("runtimes/quick/a.cc", "runtimes/quick/import/b.h", "runtimes/quick/runner/b.h"),
    ],
)
def test_an_include_against_the_rules_fails(check, source, allowed, refused):
    text = f'#include "{allowed}"\n#include <vector>\n#include "{refused}"\n'
    assert check(source, text) == f"src/{source} must not include {refused}\n"


def test_angle_brackets_do_not_hide_an_include(check):
    assert "must not include" in check("graph/a.cc", "#include <models/nnef/reader.h>\n")


@pytest.mark.parametrize("source", ["misc/a.cc", "kit/misc/a.cc", "runtimes/quick/misc/a.cc"])
def test_a_new_folder_needs_a_rule(check, source):
    assert "has no rule" in check(source, "")


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ('if (runtime == "quick") return;', "quick"),
        ('Say("libQuick.so is missing");', "Quick"),
        ('Say("a log of Fast Net");', "Fast Net"),
        ('Say("a trace of ONE");', "ONE"),
        ('RE2 pattern(R"re(a"b|\\.nnef)re");', "nnef"),
        ("Split(1'000, '\"', \"// nnef\");", "nnef"),
    ],
)
def test_a_name_in_a_string_fails(check, code, name):
    assert check("driver/a.cc", code) == f"src/driver/a.cc must not name {name} in a string\n"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("driver/a.cc", '// As "quick" does.\n/* "nnef" */ Say("one of NONE");'),
        ("cli/main.cc", 'Help("An NNEF file");'),
        ("models/nnef/reader.cc", 'graph.format = "nnef";'),
        ("runtimes/quick/hook/a.cc", 'Find("quick_run");'),
    ],
)
def test_comments_the_help_and_the_owners_may_name_them(check, source, code):
    assert check(source, code) == ""
