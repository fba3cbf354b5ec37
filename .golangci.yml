version: "2"

run:
  build-tags:
    - robustness
    - scenarios

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
        - name: waitgroup-by-value
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      # The option is that of go-json-experiment/json, and newer than the linter.
      - linters: [staticcheck]
        text: "SA5008: invalid appearance of unknown `embed` tag option"
      # A connection keeps its statements, and closes them with itself.
      - linters: [sqlclosecheck]
        path: internal/storage/backend/sqlite_tx.go

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - aimon.example/sessiond.git
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
