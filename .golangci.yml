version: "2"

run:
  tests: true
  build-tags: [lab]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gosec
    - noctx
    - nosprintfhostport
    - revive
  settings:
    # Imports point one way: provider -> fleet -> store, bmc, preflight -> hardware. An entry covers all that starts with it, up to a $.
    depguard:
      rules:
        terraform:
          files: ["$all", "!**/internal/provider/**", "!**/internal/testing/acctest/**", "!${config-path}/main.go", "!$test"]
          deny:
            - {pkg: github.com/hashicorp/terraform, desc: "only provider knows Terraform"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/provider, desc: "only main serves the provider"}
        provider:
          files: ["**/internal/provider/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storeurl$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/, desc: "reach BMCs through fleet"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/store/, desc: "reach the store through fleet"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host, desc: "reach servers through fleet"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease, desc: "reach claims through fleet"}
        protocol:
          files: ["**/internal/provider/protocol/**", "!$test"]
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "protocol knows only Terraform's wire format"}
        fleet-all:
          files: ["**/internal/fleet/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: "SQL belongs in a store"}
            - {pkg: github.com/jackc, desc: "SQL belongs in a store"}
            - {pkg: modernc.org, desc: "SQL belongs in a store"}
            - {pkg: net/http, desc: "HTTP belongs in a driver"}
            - {pkg: github.com/hashicorp/go-retryablehttp, desc: "HTTP belongs in a driver"}
            - {pkg: k8s.io/client-go, desc: "that belongs in a store"}
        fleet:
          files: ["**/internal/fleet/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hook$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "fleet only hands over to its own packages"}
        pool:
          files: ["**/internal/fleet/pool/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "pool knows nothing of registration or the other writers"}
        power:
          files: ["**/internal/fleet/power/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/plan$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "power takes no lease and changes no claim"}
        inventory:
          files: ["**/internal/fleet/inventory/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/host$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lease$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/parallel$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/recovery$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "inventory changes no claim"}
        recovery:
          files: ["**/internal/fleet/recovery/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "recovery contacts no BMC"}
        host:
          files: ["**/internal/fleet/host/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hook$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/seed$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/diskimage$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/disks$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/bios$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "host knows one server, and no claim"}
        lease:
          files: ["**/internal/fleet/lease/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/timing$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "lease knows only records"}
        plan:
          files: ["**/internal/fleet/plan/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/baseline$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "plan is pure functions"}
        scheduler:
          files: ["**/internal/fleet/scheduler/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/seed$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "scheduler is pure functions"}
        disks:
          files: ["**/internal/fleet/disks/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "disks is pure functions"}
        settings:
          files: ["**/internal/fleet/bios/**", "**/internal/fleet/firmware/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "bios and firmware are pure functions"}
        baseline:
          files: ["**/internal/fleet/baseline/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/firmware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/lifecycle$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "baseline is pure functions"}
        lifecycle:
          files: ["**/internal/fleet/lifecycle/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "lifecycle is pure functions"}
        problem:
          files: ["**/internal/fleet/problem/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "every other package uses problem"}
        phrase:
          files: ["**/internal/fleet/phrase/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "every other package uses phrase"}
        leaves:
          files: ["**/internal/hardware/**", "**/internal/preflight/**", "**/internal/fieldrules/**", "**/internal/pemtext/**", "**/internal/fleet/parallel/**", "**/internal/fleet/timing/**", "!$test"]
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "this package depends on no other"}
        fileserver:
          files: ["**/internal/fileserver/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/pemtext$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "the file server knows nothing of BMCs, the store or the rules"}
        agent:
          files: ["**/internal/agent/**", "**/internal/diskimage/**", "**/tools/agent/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "the agent and its images know nothing of BMCs, the store or the rules"}
        agent-disks:
          files: ["$all", "!**/internal/agent/**", "!**/tools/agent/**", "!**/tools/bench/installer/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/extent$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/partition$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/agent, desc: "code that writes to disks stays out of the provider and its tools"}
        seed:
          files: ["**/internal/seed/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/agent/protocol$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "seed only turns a record and settings into files"}
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/store
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "store uses only hardware's types"}
        bmc:
          files: ["**/internal/bmc/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/pemtext$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "bmc knows nothing of the store or the rules"}
        redfish:
          files: ["**/internal/bmc/redfish/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/control$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/inspect$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "the driver only joins its own packages"}
            - {pkg: net/http, desc: "HTTP belongs in client"}
        redfish-resource:
          files: ["**/internal/bmc/redfish/resource/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "resource is the data model, below the other Redfish packages"}
            - {pkg: net/http, desc: "HTTP belongs in client"}
        redfish-client:
          files: ["**/internal/bmc/redfish/client/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redact$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "client knows nothing of control or inspection"}
        redfish-control:
          files: ["**/internal/bmc/redfish/control/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "control uses only client and resource"}
        redfish-inspect:
          files: ["**/internal/bmc/redfish/inspect/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redact$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client$
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "inspect only reads, so it does not use control"}
            - {pkg: net/http, desc: "HTTP belongs in client"}
        simulators:
          files: ["**/internal/bmcsim/**", "**/amttest/**", "**/ipmitest/**", "**/rpctest/**", "**/screenshottest/**", "**/tools/bmcsim/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim
            - github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs$
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal, desc: "a simulator that shares code with a driver shares its mistakes"}
            - {pkg: github.com/bmc-toolbox, desc: "the drivers use it"}
        product:
          files: ["$all", "!**/internal/testing/acctest/**", "!**/internal/bmcsim/**", "!**/tools/bmcsim/**", "!$test"]
          deny:
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/amt/amttest, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/ipmi/ipmitest, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/rpc/rpctest, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/screenshot/screenshottest, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/fuzzseed, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/store/storetest, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores, desc: "only for tests"}
            - {pkg: github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/testdisk, desc: "only for tests"}
    exhaustive:
      default-signifies-exhaustive: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests and tools run the programs, and open the files and addresses, that their user names.
      - path: (_test\.go$|^tools/|^internal/testing/acctest/)
        linters: [gosec]
        text: "G(204|304|702|703|704):"
      # Tests use made-up passwords, seeded randomness, and throwaway files and certificates.
      - path: _test\.go$
        linters: [gosec]
        text: "G(101|110|115|301|302|306|402|404):"

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
