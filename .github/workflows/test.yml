name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Lint, types and the whole suite, with real databases, browsers and agents.
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: mamba-org/setup-micromamba@v2
      # Root in a Debian container is what .ci/run expects. Ubuntu's own Chromium is a snap.
      - name: Run .ci/run on Debian
        run: >-
          docker run --rm --init --privileged
          --volume "$PWD:/checkout:ro"
          --volume "$(command -v uv):/usr/local/bin/uv:ro"
          --volume "$MAMBA_EXE:/usr/local/bin/micromamba:ro"
          node:22-bookworm
          bash -c 'git config --global safe.directory "*" && git clone -q /checkout /ctxmode && /ctxmode/.ci/run'

  # What a user installs: no extras, and no compiler.
  base:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - run: uv build --wheel
      - run: uv pip install --only-binary ':all:' dist/*.whl --group base-tests
      # Without CI set, a test whose service is missing skips by name.
      - run: env -u CI python -m pytest @tests/windows/core.txt
