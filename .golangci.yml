version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - ginkgolinter
    - gocyclo
    - misspell
    - modernize
    - nakedret
    - revive
    - unconvert
    - unparam
  settings:
    revive:
      rules:
        - name: comment-spacings
        - name: import-shadowing
        - name: package-comments
  exclusions:
    rules:
      # The package is copied into projects that are still on Go 1.25.
      - path: pkg/apply/
        linters: [modernize]
        text: newexpr|errorsastype
      # staticcheck takes the result of cmp.Or for an error that is never nil.
      - linters: [staticcheck]
        text: SA4023
      # Their signature is that of an interface.
      - path: pkg/apply/internal/server/steps.go
        linters: [unparam]
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/kubebuilderssa/kubebuilder-ssa]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
