# Linux, with the oracles and the real hosts, is .ci/run.
name: tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: macos-latest, tests: tests }
          # The other tests drive `sh`, sockets and terminals, which Windows lacks.
          - { system: windows-latest, tests: tests/windows tests/analysis/languages/powershell }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --editable ".[test]"
      - run: python -m pytest -n auto ${{ matrix.tests }}
