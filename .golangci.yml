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
