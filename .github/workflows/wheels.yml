name: Wheels

on:
  workflow_call:
    inputs:
      build:
        description: Which Pythons to build for
        type: string
        default: "*"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # Each builds for its own architecture, so that every wheel is tested natively.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "cibuildwheel>=3.2"
      - run: python -m cibuildwheel --output-dir wheelhouse
        env:
          CIBW_BUILD: ${{ inputs.build || '*' }}
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.os }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - name: Install it outside the checkout, and run the demo
        working-directory: ${{ runner.temp }}
        run: |
          python3 -m venv venv
          venv/bin/pip install "$GITHUB_WORKSPACE"/dist/*.tar.gz
          venv/bin/python "$GITHUB_WORKSPACE/examples/demo.py"
      - uses: actions/upload-artifact@v7
        with:
          name: dist-sdist
          path: dist/*.tar.gz
