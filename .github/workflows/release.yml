# Builds the wheel for each system, runs the main job with it there, and drafts a release of a tag.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"
  PYTHONDONTWRITEBYTECODE: "1"

jobs:
  # Built once, so that the interpreter and the starters have the same digests in every wheel.
  prebuilt:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2
      - run: cargo run --locked --bin sprag -- prebuild "$RUNNER_TEMP/prebuilt"
      - uses: actions/upload-artifact@v4
        with:
          name: prebuilt
          path: ${{ runner.temp }}/prebuilt
          if-no-files-found: error

  wheel:
    needs: prebuilt
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v5
        with:
          name: prebuilt
          path: ${{ runner.temp }}/prebuilt
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install --constraint .ci/requirements.txt maturin ziglang
      - name: Build for glibc 2.17 and later
        if: runner.os == 'Linux'
        run: PREBUILT="$RUNNER_TEMP/prebuilt" .ci/wheel dist --zig --compatibility manylinux2014
      - name: Build
        if: runner.os == 'macOS'
        run: PREBUILT="$RUNNER_TEMP/prebuilt" .ci/wheel dist
      - name: Run the main job, with no Rust on the path
        run: |
          python -m venv "$RUNNER_TEMP/installed"
          "$RUNNER_TEMP/installed/bin/pip" install --no-index dist/*.whl
          env -i HOME="$RUNNER_TEMP/home" PATH="$RUNNER_TEMP/installed/bin:/usr/bin:/bin" \
            bash tests/packages/job.sh python
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: wheel-*
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ./*.whl >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Sprag $GITHUB_REF_NAME" ./*.whl SHA256SUMS
