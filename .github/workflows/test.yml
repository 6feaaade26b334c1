name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
        go: [stable, oldstable]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ matrix.go }}
          check-latest: true
      - run: go test -short ./...
      - run: go test -short -race ./...
      - run: go run ./cmd/probe check
  vulnerabilities: # not in .ci/run, since it needs the network
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          check-latest: true
      - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./...
  everything:
    runs-on: ubuntu-24.04
    container: golang:1.26-bookworm # the disassembly is as Debian 12's llvm prints it
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory '*' && .ci/run
      - run: .ci/run thorough
