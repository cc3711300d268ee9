#!/usr/bin/env bash
# Applies and destroys a copy of examples/quickstart against simulated BMCs. Run it with `make demo`.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/demo/simulator.sh

cp examples/quickstart/*.tf "$work/"

say "Starting simulated BMCs on loopback"
start_simulator "$work/bmcsim.auto.tfvars.json"

say "terraform init"
tf init >/dev/null
show_simulator

say "terraform apply: register the servers, claim one, and boot it from the network"
tf apply -auto-approve || fail "terraform apply failed."

say "What the BMCs saw"
show_simulator

say "terraform plan: nothing is left to do"
tf plan -detailed-exitcode | tail -n 4 || fail "a second plan was not empty."

say "terraform destroy: power the server off and release it"
tf destroy -auto-approve | sed -n '/^Plan:/,$p' || fail "terraform destroy failed."

say "What the BMCs saw"
show_simulator
