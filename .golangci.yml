version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    testifylint:
      disable:
        - require-error # tables go on past a failed row
        - len # a failed Len prints every recorded body
        - empty # and so does Empty
        - encoded-compare # the exact bytes are what is tested
  exclusions:
    presets:
      - std-error-handling # Close of what was only read, and printing

formatters:
  enable:
    - gofmt
