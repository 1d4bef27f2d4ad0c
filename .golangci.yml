version: "2"

run:
  build-tags:
    - cluster

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # There is nobody left to tell when a terminal or a pipe has gone.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln

formatters:
  enable:
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/overstory-go/overstory
