name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    container:
      image: python:${{ matrix.python }}-trixie  # Debian 13 packages Chromium and pgvector
      options: --init  # so that ended processes are reaped
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
