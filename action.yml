name: Spinwright benchmark gate
description: Fails a pull request that slows a Go benchmark down, and keeps one comment on it up to date.
inputs:
  base:
    description: The commit to compare with, or a branch such as origin/main. By default it is the pull request's base, or else what .probe.toml says.
    default: ""
  time:
    description: The most time for timing, such as 5m. By default it is what .probe.toml says, or else 1m.
    default: ""
  args:
    description: More arguments for "probe ab". Quotes group words, and nothing is expanded.
    default: ""
  working-directory:
    description: Where to run it.
    default: .
  comment:
    description: A name for the comment, if a pull request has several gates; or "false" for none.
    default: gate
  token:
    description: For the comment, which needs the permission to write to pull requests. It is not in the benchmarks' environment.
    default: ${{ github.token }}
outputs:
  code:
    description: The exit code of "probe ab".
    value: ${{ steps.gate.outputs.code }}
runs:
  using: composite
  # Every input goes through the environment, so that none is read by the shell.
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TIME: ${{ inputs.time }}
        INPUT_ARGS: ${{ inputs.args }}
      run: '"$GITHUB_ACTION_PATH/scripts/action" gate'
    - shell: bash
      env:
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/scripts/action" report'
