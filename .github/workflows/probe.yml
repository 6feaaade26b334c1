name: probe
on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 1"
permissions:
  contents: read
jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          check-latest: true
      - run: go run ./cmd/probe run --time 5m --output ${{ matrix.os }}.txt
      - uses: actions/upload-artifact@v7
        with:
          name: results-${{ matrix.os }}
          path: ${{ matrix.os }}.txt
  report:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          check-latest: true
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: results
          merge-multiple: true
      - run: |
          go build ./cmd/probe
          ./probe report results/*.txt --format markdown >>"$GITHUB_STEP_SUMMARY"
          ./probe report results/*.txt --format html --profile profile.json >report.html
      - uses: actions/upload-artifact@v7
        with:
          name: report
          path: |
            report.html
            profile.json
