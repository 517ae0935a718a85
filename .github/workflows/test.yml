name: Test

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Tests
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # `act` is tested in a namespace
      - run: bash .ci/run
        env:
          PULL: "1" # build the image on its real base

  cases:
    name: Projects on Python ${{ matrix.python }} with ${{ matrix.pytest }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.9", pytest: "pytest<8" }
          - { python: "3.12", pytest: "pytest<9" }
          - { python: "3.15", pytest: "pytest" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version
      - run: python -m pip install -e '.[dev]'
      - run: python -m pytest -n auto tests/test_cases.py
        env:
          CASE_PYTHON: ${{ matrix.python }}
          CASE_PYTEST: ${{ matrix.pytest }}
