name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # The `rust-version` of Cargo.toml. A newer clippy would bring new warnings unannounced.
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rust-src, rustfmt
      - uses: taiki-e/install-action@nextest
      - run: bash .ci/run

  stable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-24.04-arm, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - run: cargo test --features futures
      - run: cargo run --release --example soak -- --seconds 60

  miri:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@nightly
        with:
          components: miri, rust-src
      - uses: taiki-e/install-action@nextest
      - run: cargo miri nextest run --features futures --lib --test api
        env:
          MIRIFLAGS: -Zmiri-disable-isolation
