#!/usr/bin/env bash
# Runs the core acceptance tests on each of the named programs in .tools/bin. Run it with `make test-core`, which builds them.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD

# FOLDER:TEST. These are cheap, and between them use every resource, a data source and the functions.
core=(
  internal/provider:TestAccServer_RegistersUpdatesImportsAndRenames
  internal/provider:TestAccServerSet_RegistersUpdatesImportsAndRenames
  internal/provider:TestAccClaim_BootsOnceRepairsDriftReinstallsAndImports
  internal/provider:TestClaim_PlanSeesDriftInOneRequestAndWritesNothing
  internal/provider:TestAccPowerState_RepairsDriftUpdatesAndImports
  internal/provider:TestAccPool_BootsRepairsDriftRollsOutAndImports
  internal/provider:TestPool_ScalesWithoutTouchingTheMembersThatStay
  internal/provider:TestSkew_FailsThePlanOfANewClaimOrPoolUnlessToldOtherwise
  internal/provider:TestImport_GeneratesAConfigurationThatAppliesWithNoWrite
  internal/provider:TestRecover_CommandOfTheGuideRebuildsTheStore
  internal/provider:TestServers_ListsFromTheStoreAlone
  internal/provider:TestParseHardwareCSV_ReturnsEveryColumnOrNull
  internal/provider:TestVersionSkew_GivesThePreflightCondition
  internal/provider:TestUserDataStaysSecret
  examples:TestExamples_ApplyAndDestroy/quickstart
)

log="$(mktemp)"
trap 'rm -f "$log"' EXIT
export TF_ACC=1 ACCTEST_CORE=1 TF_CLI_CONFIG_FILE=/dev/null

# run runs one folder's core tests. One that is skipped, or that no longer exists, counts as failed.
run() {
  local folder=$1 entry name names=() pattern status=0
  for entry in "${core[@]}"; do
    [[ ${entry%:*} != "$folder" ]] || names+=("${entry#*:}")
  done
  pattern="$(printf '^%s$|' "${names[@]}")"
  (cd "$folder" && "$root/.tools/core/${folder##*/}.test" -test.v -test.parallel 8 -test.timeout 10m -test.run "${pattern%|}") >"$log" 2>&1 || status=1
  for name in "${names[@]}"; do
    grep -F -e "--- PASS: $name (" "$log" || {
      echo "$name did not pass."
      status=1
    }
  done
  ((status == 0)) || grep -v '^=== ' "$log"
  return $status
}

failed=0
for program in "$@"; do
  export TF_ACC_TERRAFORM_PATH="$root/.tools/bin/$program"
  # terraform-plugin-testing must offer the provider under the name that the program will look for.
  export TF_ACC_PROVIDER_HOST=registry.terraform.io TF_ACC_PROVIDER_NAMESPACE=hashicorp
  [[ $program != tofu ]] || TF_ACC_PROVIDER_HOST=registry.opentofu.org
  "$TF_ACC_TERRAFORM_PATH" version | sed -n 1p
  run internal/provider || failed=1
  run examples || failed=1
done
exit $failed
