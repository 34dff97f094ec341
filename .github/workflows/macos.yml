# Runs the tests on a Mac. Those that need Linux are compiled out or shown as ignored.
name: macos

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      PYTHONDONTWRITEBYTECODE: "1"
      # The usual folder lies behind a link, and leaves little of the 104 bytes that a socket's path may have.
      TMPDIR: /private/tmp
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2
      - name: Install the GNU sed that the tests' scripted agents use
        run: |
          brew install gnu-sed
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >>"$GITHUB_PATH"
      # With CI set, a test whose tool is missing would fail instead of being skipped.
      - run: env -u CI cargo test --locked --no-fail-fast
