version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, nolintlint, revive, unconvert]
  settings:
    errcheck:
      # Closing what was only read, and removing what is temporary.
      exclude-functions: [os.Remove, os.RemoveAll]
    misspell:
      locale: UK
      mode: restricted
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-return
        - name: error-naming
        - name: receiver-naming
        - name: unreachable-code
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
