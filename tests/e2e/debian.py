"""Debian's builds of Arm's runtimes: the system's own, and those that scripts/test unpacks."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, EXPECTED, ROOT, SANITIZED, SCRATCH, checked
from hosts import FLAGS, LENIENT

ARM64_BUILD = os.environ.get("OPLINE_ARM64_BUILD")
CROSS_ROOT = "/usr/aarch64-linux-gnu"


@dataclass(frozen=True)
class Debian:
    suite: str
    architecture: str

    def __str__(self):
        return f"{self.suite}-{self.architecture}"

    @property
    def is_emulated(self):
        return self.architecture == "arm64"

    @property
    def is_newer(self):
        return self.suite == "trixie"

    @property
    def triplet(self):
        return "aarch64-linux-gnu" if self.is_emulated else f"{platform.machine()}-linux-gnu"

    @property
    def root(self):
        if self.is_emulated and not ARM64_BUILD:
            pytest.skip(f"{EXPECTED}it is for scripts/test --arm64")
        if not self.is_emulated and ARM64_BUILD:
            pytest.skip(f"{EXPECTED}it is for this machine's own processor")
        if self.is_newer and SANITIZED:
            pytest.skip(f"{EXPECTED}the sanitizer is for the system's C library")
        if self == SYSTEM:
            return Path("/")
        root = ROOT / ".peers/debian" / str(self)
        if not (root / "unpacked").exists():
            pytest.skip(f"scripts/test could not fetch the packages of Debian {self}")
        return root

    @property
    def libraries(self):
        return self.root / "usr/lib" / self.triplet

    def launcher(self, *first):
        """The words to put before a program. Libraries are sought in `first` before its own."""
        path = ":".join(map(str, [*first, self.libraries]))
        if self.is_emulated:
            system = self.root / "usr" if self.is_newer else CROSS_ROOT
            return [
                "qemu-aarch64",
                "-cpu",
                "cortex-a76",
                "-L",
                system,
                "-E",
                f"LD_LIBRARY_PATH={path}",
            ]
        if not self.is_newer:
            return ["env", f"LD_LIBRARY_PATH={path}"]
        loader = self.libraries / "ld-linux-x86-64.so.2"
        return [loader, "--library-path", f"{path}:/usr/lib/{self.triplet}"]

    def compile(self, source, output, *flags):
        include = self.root / "usr/include"
        cache = ["ccache"] if shutil.which("ccache") else []
        headers = [] if self == SYSTEM else [f"-I{include}", f"-I{include}/{self.triplet}"]
        own = [] if self.is_emulated else FLAGS
        words = [*cache, f"{self.triplet}-g++", "-std=c++20", "-w", *own, *headers, *flags]
        call(*words, "-c", ROOT / "tests/programs" / source, "-o", output)
        return output

    @functools.cache  # noqa: B019
    def host(self, name, *libraries, more=()):
        """Builds a program of tests/programs/hosts."""
        folder = SCRATCH / "hosts" / str(self)
        folder.mkdir(parents=True, exist_ok=True)
        objects = [self.compile(f"hosts/{one}.cc", folder / f"{one}.o") for one in (name, *more)]
        files = [file for one in libraries for file in self.libraries.glob(f"lib{one}.so")]
        # The libraries need a newer C library than the compiler's, and get it when they run.
        flags = ["-pthread", "-rdynamic", "-Wl,--allow-shlib-undefined,--no-as-needed"]
        own = [] if self.is_emulated else FLAGS
        call(f"{self.triplet}-g++", *own, *objects, *files, *flags, "-o", folder / name)
        return folder / name

    @functools.cached_property
    def installation(self):
        """A copy of opline whose runners start under this launcher, as nothing here runs them."""
        build = Path(ARM64_BUILD) if self.is_emulated else BUILD
        if self == SYSTEM:
            return build
        home = SCRATCH / "installed" / str(self)
        shutil.rmtree(home, ignore_errors=True)
        for part in ("bin", "lib", "libexec"):
            shutil.copytree(build / part, home / part, symlinks=True)
        runner = home / "libexec/opline/opline-armnn"
        words = shlex.join(map(str, [*self.launcher(), runner.rename(f"{runner}.real")]))
        runner.write_text(f"#!/bin/sh\nexec {words}\n")
        runner.chmod(0o755)
        return home

    def opline(self, *arguments, status=0):
        launcher = BOOKWORM_ARM64.launcher() if self.is_emulated else []
        return call(*launcher, self.installation / "bin/opline", *arguments, status=status)

    def recorded(self, file, *command, first=(), flags=()):
        """The report, having checked that the program printed what it prints without opline."""
        launched = [*self.launcher(*first), *command]
        recorded = self.opline("record", "-o", file, *flags, "--", *launched)
        assert recorded.stdout == call(*launched).stdout != ""
        return self.report(file)

    def report(self, file, *flags):
        return checked(
            self.opline("report", file, "--warmup", 0, "--format", "json", *flags).stdout
        )


def call(*words, status=0):
    environment = {**os.environ, **LENIENT}
    result = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env=environment, timeout=600
    )
    assert result.returncode == status, result.stderr
    return result


SYSTEM = Debian("bookworm", "amd64")
TRIXIE = Debian("trixie", "amd64")
BOOKWORM_ARM64 = Debian("bookworm", "arm64")
TRIXIE_ARM64 = Debian("trixie", "arm64")


def on(*systems):
    """Runs a test with each of these as `debian`."""
    return pytest.mark.parametrize(
        "debian",
        [
            pytest.param(one, id=str(one), marks=[pytest.mark.arm64] if one.is_emulated else [])
            for one in systems
        ],
    )
