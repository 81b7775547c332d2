"""The part of the hooks' kit that sends a library's calls elsewhere."""

from pathlib import Path

import pytest
from debian import ARM64_BUILD, BOOKWORM_ARM64, SYSTEM, call, on
from harness import BUILD, ROOT


@on(SYSTEM, BOOKWORM_ARM64)
@pytest.mark.parametrize("binding", ["-Wl,-z,now", "-Wl,-Bsymbolic-functions"])
def test_virtual_calls(debian, tmp_path, binding):
    launcher = debian.launcher()
    build = Path(ARM64_BUILD or BUILD)
    compiler, source = f"{debian.triplet}-g++", "hosts/virtual_calls.cc"
    library = debian.compile(source, tmp_path / "library.o", "-DLIBRARY", "-fPIC")
    call(compiler, "-shared", binding, library, "-o", tmp_path / "libshape.so")
    program = debian.compile(source, tmp_path / "main.o", f"-I{ROOT}/src", f"-I{ROOT}/include")
    kit = [build / "src/kit/libopline_kit_hook.a", build / "src/libopline_base.a"]
    if ARM64_BUILD:  # That build has a newer compiler than Debian's.
        portable = ROOT / ".peers/portable/bin/aarch64-conda-linux-gnu-g++"
        kit.append(call(portable, "-print-file-name=libstdc++.a").stdout.strip())
    shared = [build / "lib/libopline.so", build / "libexec/opline/libopline-hook-state.so"]
    paths = f"-Wl,-rpath,{build}/lib:{build}/libexec/opline"
    call(compiler, program, *kit, *shared, tmp_path / "libshape.so", paths, "-o", tmp_path / "main")
    assert call(*launcher, tmp_path / "main").stdout == "5 5\n"
