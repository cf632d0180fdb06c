version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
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
    depguard: # the engine's imports run one way, and never to the root package
      rules:
        wire:
          files: ["**/internal/wire/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/transport
        verdict:
          files: ["**/internal/verdict/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/wire
        doubt:
          files: ["**/internal/doubt/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/verdict
            - github.com/oncebird/bird/internal/wire
        proof:
          files: ["**/internal/proof/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/wire
        channel:
          files: ["**/internal/channel/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/guard
            - github.com/oncebird/bird/internal/jsondec
            - github.com/oncebird/bird/internal/jsonenc
            - github.com/oncebird/bird/internal/pasted
            - github.com/oncebird/bird/internal/proof
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/transport
        screen:
          files: ["**/internal/screen/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/guard
            - github.com/oncebird/bird/internal/channel
            - github.com/oncebird/bird/internal/pasted
            - github.com/oncebird/bird/internal/wire
        lookup:
          files: ["**/internal/lookup/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/channel
            - github.com/oncebird/bird/internal/doubt
            - github.com/oncebird/bird/internal/proof
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/transport
        account:
          files: ["**/internal/account/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/doubt
            - github.com/oncebird/bird/internal/lookup
            - github.com/oncebird/bird/internal/pace
            - github.com/oncebird/bird/internal/wire
        attempt:
          files: ["**/internal/attempt/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/channel
            - github.com/oncebird/bird/internal/hostname
            - github.com/oncebird/bird/internal/jsondec
            - github.com/oncebird/bird/internal/observe
            - github.com/oncebird/bird/internal/pace
            - github.com/oncebird/bird/internal/redact
            - github.com/oncebird/bird/internal/settings
            - github.com/oncebird/bird/internal/verdict
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/transport
        bridge:
          files: ["**/internal/bridge/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/guard
            - github.com/oncebird/bird/internal/attempt
            - github.com/oncebird/bird/internal/channel
            - github.com/oncebird/bird/internal/doubt
            - github.com/oncebird/bird/internal/jsondec
            - github.com/oncebird/bird/internal/jsonenc
            - github.com/oncebird/bird/internal/lookup
            - github.com/oncebird/bird/internal/pace
            - github.com/oncebird/bird/internal/proof
            - github.com/oncebird/bird/internal/settings
            - github.com/oncebird/bird/internal/verdict
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/option
        model:
          files: ["**/outbox/internal/model/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/guard
            - github.com/oncebird/bird/internal/screen
            - github.com/oncebird/bird/internal/channel
            - github.com/oncebird/bird/internal/doubt
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/outbox/internal/recipient
            - github.com/oncebird/bird/outbox/internal/slice
        plan:
          files: ["**/outbox/internal/plan/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/screen
            - github.com/oncebird/bird/internal/callflow
            - github.com/oncebird/bird/internal/channel
            - github.com/oncebird/bird/internal/doubt
            - github.com/oncebird/bird/internal/proof
            - github.com/oncebird/bird/internal/verdict
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/outbox/internal/model
            - github.com/oncebird/bird/outbox/internal/slice
        ledger:
          files: ["**/outbox/internal/ledger/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/oncebird/bird/internal/screen
            - github.com/oncebird/bird/internal/doubt
            - github.com/oncebird/bird/internal/jsondec
            - github.com/oncebird/bird/internal/wire
            - github.com/oncebird/bird/outbox/internal/database
            - github.com/oncebird/bird/outbox/internal/model
            - github.com/oncebird/bird/outbox/internal/slice
            - github.com/oncebird/bird/outbox/internal/wait
        # The parts of a worker meet only in the ledger and in package worker, and none has SQL.
        send:
          files: ["**/outbox/internal/send/*.go", "!$test"]
          deny:
            - pkg: github.com/oncebird/bird/outbox/internal/follow
            - pkg: github.com/oncebird/bird/outbox/internal/trust
            - pkg: github.com/oncebird/bird/outbox/internal/database
        follow:
          files: ["**/outbox/internal/follow/*.go", "!$test"]
          deny:
            - pkg: github.com/oncebird/bird/outbox/internal/send
            - pkg: github.com/oncebird/bird/outbox/internal/trust
            - pkg: github.com/oncebird/bird/outbox/internal/database
        trust:
          files: ["**/outbox/internal/trust/*.go", "!$test"]
          deny:
            - pkg: github.com/oncebird/bird/outbox/internal/send
            - pkg: github.com/oncebird/bird/outbox/internal/follow
            - pkg: github.com/oncebird/bird/outbox/internal/database
        worker:
          files: ["**/outbox/internal/worker/*.go", "!$test"]
          deny:
            - pkg: github.com/oncebird/bird/outbox/internal/send
            - pkg: github.com/oncebird/bird/outbox/internal/follow
            - pkg: github.com/oncebird/bird/outbox/internal/trust
            - pkg: github.com/oncebird/bird/outbox/internal/database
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
