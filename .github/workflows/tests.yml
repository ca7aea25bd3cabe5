name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.resolution }} dependencies
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", resolution: highest }
          - { os: macos-latest, python: "3.13", resolution: highest }
          - { os: windows-latest, python: "3.13", resolution: highest }
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install uv
      - run: uv pip install --system --resolution ${{ matrix.resolution }} -e ".[mcp]"
      # The test tools have no floors, and this step leaves the versions above as they are.
      - run: uv pip install --system -e ".[mcp,dev]"
      - run: python -m pytest -n auto

  checks:
    name: Crash sweeps, the real model, linters and types
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
