# Copy this to .github/workflows/ to fail pull requests that slow a benchmark down.
# Set the repository variable SPINWRIGHT_URL to the git URL of your clone of Spinwright.
name: benchmarks
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash # which sets pipefail, so tee does not hide the exit code
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # ab needs the merge base
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: git clone --depth 1 "$URL" "$RUNNER_TEMP/spinwright" && go -C "$RUNNER_TEMP/spinwright" install ./cmd/probe
        env:
          URL: ${{ vars.SPINWRIGHT_URL }}
      - run: probe ab --base "origin/$GITHUB_BASE_REF" --time 5m --format markdown --output results -- -benchmem | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmark-results
          path: results
