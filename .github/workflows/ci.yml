name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test-and-package:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The scripts are for Debian 12. The tests make namespaces, and read the kernel's perf events.
    container:
      image: debian:12
      options: --privileged --init
    defaults:
      run:
        shell: bash
    steps:
      - name: Install git
        run: apt-get update && apt-get install -y bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - name: Trust the checkout
        run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - name: Test, and make the wheels and tarballs
        run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/opline-*
          if-no-files-found: error
