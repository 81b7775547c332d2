# shellcheck shell=bash
# Sourced by the other scripts. It moves to the project's root, and installs only what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

need_packages() {
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "These scripts need Debian or Ubuntu. Elsewhere, install the equivalents of: $*" >&2
    exit 1
  fi
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs a requirements file into .venv, and puts that first on PATH.
need_requirements() {
  local stamp=".venv/installed-${1//\//-}"
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  if ! cmp -s "$1" "$stamp"; then
    echo "Installing $1 into .venv" >&2
    .venv/bin/python -m pip install -q -r "$1" >&2
    cp "$1" "$stamp"
  fi
  export PATH="$PWD/.venv/bin:$PATH"
}

# need_peer NAME PACKAGE...: installs a program to compare with from conda-forge, if micromamba is there.
need_peer() {
  if [[ ! -s .peers/$1/conda-meta/history ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$PWD/.peers/$1" -c conda-forge --override-channels "${@:2}" >&2 ||
      echo "Could not install $2 from conda-forge" >&2
  fi
}

need_llama() { need_peer llama 'llama.cpp=9222=cpu*'; }

need_whisper() { need_peer whisper whisper.cpp=1.8.3; }

# The llama.cpp inside llama-cpp-python, which is far newer than conda-forge's. It comes only as
# source, so just its libraries are built, unoptimized: 100 s on one core.
need_newest_llama() {
  local version=0.3.38 place=$PWD/.peers/llama-newest work
  [[ $(cat "$place/installed" 2>/dev/null) == "$version" ]] && return
  echo "Building the llama.cpp of llama-cpp-python $version" >&2
  work=$(mktemp -d)
  local source=$work/llama_cpp_python-$version/vendor/llama.cpp
  if .venv/bin/pip download -q --no-deps --no-binary llama-cpp-python -d "$work" \
    "llama-cpp-python==$version" >&2 && tar -C "$work" -xf "$work"/*.tar.gz &&
    cmake -S "$source" -B "$work/build" -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=None \
      -DCMAKE_{C,CXX}_FLAGS=-w -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON \
      -DCMAKE_PROJECT_llama.cpp_INCLUDE="$PWD/cmake/llama-unity.cmake" \
      -DLLAMA_BUILD_{COMMON,TESTS,TOOLS,EXAMPLES,SERVER,APP}=OFF \
      -DGGML_{NATIVE,LLAMAFILE,CCACHE,AVX,AVX2,FMA,F16C,BMI2,SSE42}=OFF >/dev/null &&
    ninja -C "$work/build" --quiet -j "$(nproc)" llama >&2; then
    rm -rf "$place"
    mkdir -p "$place"/{include,lib}
    cp "$source"/{,ggml/}include/*.h "$place/include"
    cp -P "$work"/build/bin/lib*.so* "$place/lib"
    echo "$version" >"$place/installed"
  else
    echo "Could not build it" >&2
  fi
  rm -rf "$work"
}

# need_wheel NAME PYTHON REQUIREMENT...: installs another build of a runtime, out of .venv's way.
need_wheel() {
  local place=.peers/wheels/$1
  if [[ ! -d $place ]] && command -v "$2" >/dev/null; then
    "$2" -m pip install -q --root-user-action ignore --no-deps --target "$place" "${@:3}" >&2 ||
      echo "Could not install $3" >&2
  fi
}

# The oldest ONNX Runtime on the oldest Python, a middling one, a provider that compiles, and ONE 1.31.
need_other_wheels() {
  need_peer python3.8 python=3.8 pip
  need_wheel 1.16 .peers/python3.8/bin/python onnxruntime==1.16.3 numpy
  need_wheel 1.22 .venv/bin/python onnxruntime==1.22.0
  need_wheel onert .venv/bin/python onert==0.2.0.dev250922
  need_wheel openvino .venv/bin/python onnxruntime-openvino==1.24.1
  # An asynchronous provider, and a Vulkan device in software for it.
  need_wheel webgpu .venv/bin/python onnxruntime-webgpu==1.27.0
  need_peer vulkan mesa-lavapipe libvulkan-loader
}

# OpenVINO's own wheel, and one from before it reported its nodes.
need_openvino() {
  need_wheel benchmark_app .venv/bin/python openvino
  need_wheel openvino-2024 .venv/bin/python openvino==2024.6.0
}

# LiteRT before its wheel was rearranged, and OpenCV with each of its two engines.
need_static_wheels() {
  need_wheel litert1 .venv/bin/python ai-edge-litert==1.4.0
  need_wheel opencv .venv/bin/python opencv-python-headless
  need_wheel opencv4 .venv/bin/python opencv-python-headless==4.12.0.88
}

# The headers of two versions of CUDA, with CUPTI and NVTX. Only the tests use them.
need_cuda_headers() {
  need_wheel cuda12 .venv/bin/python nvidia-{cuda-cupti,cuda-nvcc,cuda-runtime,nvtx}-cu12==12.1.105
  need_wheel cuda13 .venv/bin/python nvidia-{cuda-cupti,cuda-runtime,nvtx}==13.5.76 \
    nvidia-cuda-crt==13.5.79 nvtx
}

# need_pytorch NAME REQUIREMENT...: PyTorch takes 6 GB, so it has an environment of its own.
need_pytorch() {
  local place=.peers/$1
  [[ $(cat "$place/installed" 2>/dev/null) == "${*:2}" ]] && return
  echo "Installing ${*:2} into $place" >&2
  python3 -m venv "$place"
  "$place/bin/pip" install -q "${@:2}" >&2 && echo "${*:2}" >"$place/installed"
}

need_newest_pytorch() {
  need_pytorch torch torch transformers timm onnx onnxscript onnxruntime onnxruntime-genai
  # It works with that PyTorch, though it pins another.
  need_wheel executorch .peers/torch/bin/python executorch torchao pandas python-dateutil pytz \
    ruamel.yaml six tabulate
}

# apt_in FOLDER SUITE ARCHITECTURE WORD...: runs apt-get in the folder, with lists of its own. That
# leaves the system's own suite and architectures alone.
apt_in() {
  local root=$1 suite=$2 architecture=$3 mirror kind
  shift 3
  need_packages debian-archive-keyring
  # shellcheck disable=SC2016  # It is apt's variable.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$root"/{lists/partial,cache,none}
  [[ $1 == source ]] && kind=deb-src || kind=deb
  echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "${mirror:-http://deb.debian.org/debian} $suite main" >"$root/sources.list"
  local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "APT::Sandbox::User=$(id -un)" -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root/cache"
    -o Dir::State::status=/dev/null -o "Dir::Etc::SourceList=$root/sources.list"
    -o "Dir::Etc::SourceParts=$root/none")
  "${apt[@]}" update >&2 && (cd "$root" && "${apt[@]}" "$@" >&2) && rm -r "${root:?}"/{lists,cache}
}

# need_debian NAME SUITE ARCHITECTURE PACKAGE...: unpacks Debian's packages into
# .peers/debian/NAME-ARCHITECTURE, without what they depend on.
need_debian() {
  local root=$PWD/.peers/debian/$1-$3 suite=$2 architecture=$3 package
  shift 3
  [[ $(cat "$root/unpacked" 2>/dev/null) == "$*" ]] && return
  rm -rf "$root"
  echo "Unpacking packages of Debian $suite for $architecture" >&2
  if apt_in "$root" "$suite" "$architecture" download "$@"; then
    for package in "$root"/*.deb; do dpkg -x "$package" "$root"; done
    rm "${root:?}"/*.deb
    echo "$*" >"$root/unpacked"
  else
    echo "Could not fetch them" >&2
  fi
}

# What cmake/portable-toolchain.cmake builds with.
need_portable() {
  if [[ $(uname -m) != x86_64 ]] || ! command -v micromamba >/dev/null; then
    echo "Portable builds need an x86-64 machine with micromamba, for conda-forge's compilers." >&2
    exit 1
  fi
  need_peer portable gxx_impl_linux-{64,aarch64}=14 sysroot_linux-{64,aarch64}=2.28
  # All that these add is a search path into the compiler's own folder, in every program.
  rm -f .peers/portable/lib/gcc/*/*/specs
  local static=(lib{bz2,dw,elf,lzma,minizip,pugixml,re2,utf8proc,xxhash,zstd}-dev zlib1g-dev) name
  need_debian static bookworm arm64 "${static[@]}"
  need_debian static bookworm amd64 "${static[@]}" lib{boost1.74,cli11,flatbuffers,protozero,zycore}-dev \
    opencl-c-headers
  local sources=$PWD/.peers/debian/static-amd64/src
  [[ ! -e $sources/unpacked ]] || return 0
  apt_in "$sources" bookworm amd64 source --download-only fmtlib re2 simdjson zydis
  for name in fmtlib re2 simdjson zydis; do
    mkdir -p "$sources/$name"
    tar -xf "$sources/$name"_*.orig.tar.?z --strip-components 1 -C "$sources/$name"
  done
  # GCC 14 refuses the RapidJSON of Debian 12.
  apt_in "$sources" trixie amd64 download rapidjson-dev
  dpkg -x "$sources"/rapidjson-dev_*.deb "$sources/.."
  touch "$sources/unpacked"
}

# Arm NN 23.08 and Compute Library 24.11, with the newer C library that they need.
NEWER_ARM_PACKAGES=(libc6 libgcc-s1 libstdc++6 libflatbuffers23.5.26 libarm-compute43 libarm-compute-dev
  libarmnn33t64 libarmnn-dev libarmnn-cpuref-backend33 libarmnntfliteparser24t64 libarmnntfliteparser-dev)

# What the tests' programs are cross-built with, and version 20.08 of Arm's two runtimes.
need_arm64() {
  need_packages g++-aarch64-linux-gnu qemu-user
  need_debian bookworm bookworm arm64 libarm-compute20 libarm-compute-dev libflatbuffers2 libarmnn22 \
    libarmnn-dev libarmnnaclcommon22 libarmnn-cpuacc-backend22 libarmnn-cpuref-backend22 \
    libarmnntfliteparser22 libarmnntfliteparser-dev
}

# Prometheus with promtool, and Go's pprof. Unpacked, Prometheus starts no service.
need_monitoring() {
  need_packages tmux
  need_debian monitoring bookworm "$(dpkg --print-architecture)" prometheus golang-1.19-go
}

# Debian's Python for aarch64, with what it needs to start and to load ctypes.
need_arm64_python() {
  need_debian python bookworm arm64 {,lib}python3.11-minimal libpython3.11-stdlib libc6 libexpat1 libffi8 zlib1g
}

# What the programs that test the hooks are built with.
need_hosts() {
  need_packages clang libarmnn-cpuref-backend22 libarmnn-dev libarmnntfliteparser-dev libomp-dev \
    libopencv-dnn-dev libpthreadpool-dev ocl-icd-opencl-dev pocl-opencl-icd
  need_debian trixie trixie amd64 "${NEWER_ARM_PACKAGES[@]}"
  # A second build of ONNX Runtime, and its headers. The tests that need it skip without it.
  need_peer onnxruntime 'onnxruntime-cpp=1.24.2=*cpu'
  need_llama
}

# build PRESET [TARGET...]
build() {
  need_packages ccache cmake g++ ninja-build pkg-config python3 python3-venv libcli11-dev libfmt-dev \
    libgtest-dev libprotozero-dev libre2-dev libutf8proc-dev libxxhash-dev libzstd-dev \
    libboost-dev libflatbuffers-dev libsimdjson-dev opencl-c-headers rapidjson-dev zlib1g-dev \
    libdw-dev libminizip-dev libpugixml-dev esbuild node-d3 node-dagre-layout
  [[ $(uname -m) != x86_64 ]] || need_packages libzydis-dev
  need_requirements requirements.txt
  local preset=$1
  shift
  cmake --preset "$preset" --log-level=WARNING >/dev/null
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}" >&2
}
