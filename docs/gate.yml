# Copy this to .github/workflows/ to fail pull requests that slow a benchmark down.
name: benchmarks
on: pull_request
permissions:
  contents: read
env:
  # Put the git URL of your public clone of Spinwright here. A repository
  # variable would not do: it is empty in a pull request from a fork.
  SPINWRIGHT_URL: https://github.com/OWNER/spinwright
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
          go-version: stable
      - run: git clone --depth 1 "$SPINWRIGHT_URL" "$RUNNER_TEMP/spinwright" && go -C "$RUNNER_TEMP/spinwright" install ./cmd/probe
      - run: probe ab --base "origin/$GITHUB_BASE_REF" --time 5m --explain --format markdown --output results -- -benchmem | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          GOTOOLCHAIN: auto # setup-go turns this off; with it, go fetches any newer Go that go.mod asks for
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: benchmark-results
          path: results
