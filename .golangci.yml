version: "2"

run:
  build-tags:
    - cluster

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    rules:
      - linters: [forbidigo]
        text: package agentstate
        path: ^agents/|^internal/core/agentstate/|^internal/compat/legacy/
      - linters: [forbidigo]
        text: through a service
        path-except: ^internal/front/
      - linters: [forbidigo]
        path: _test\.go$
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^agents\.(Registry\.Update|Agent\.(Enter|Balk))$
          msg: only package agentstate changes an agent
        - pattern: ^(agents\.Registry|(board|group|mail|spend)\.Store|event\.Log|merge\.Queue|outbox\.Outbox|sling\.Slinger|lifecycle\.Lifecycle|sqlite\.DB)\.
          msg: a front end reaches a store only through a service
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
