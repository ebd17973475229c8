version: "2"

run:
  tests: true
  build-tags:
    - browser
    - python
    - trino

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - makezero
    - misspell
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # These keep or change a message, and return it only for chaining.
      exclude-functions:
        - (*xform/compiler/diag.Message).WithHint
        - (*xform/compiler/diag.Message).WithNote
        - (*xform/compiler/diag.Message).WithSuggestion
        - (*xform/compiler/sparksql.parser).fail
    staticcheck:
      # The default set, without the editor's optional rewrites.
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
    errorlint:
      errorf: false
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests misspell names to get suggestions.
      - path: _test\.go
        linters: [misspell]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
