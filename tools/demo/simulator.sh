# shellcheck shell=bash
# Sourced by the demos, from the checkout's root. It makes the folder $work, and removes it and stops the simulator at the end.
source tools/setup/terraform-env.sh

work="$(mktemp -d)"
simulator=
clean_up() {
  if [[ -n $simulator ]]; then
    kill "$simulator" 2>/dev/null || true
    wait "$simulator" || true
  fi
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

say() { printf '\n==> %s\n' "$1"; }
tf() { "${TERRAFORM:-terraform}" -chdir="$work" "$@" -no-color; }

# show_simulator prints what the simulator has logged since the last call.
shown=0
show_simulator() {
  local lines
  lines=$(($(wc -l <"$work/bmcsim.log")))
  awk -v from="$shown" -v to="$lines" 'NR > from && NR <= to' "$work/bmcsim.log"
  shown=$lines
}

fail() {
  show_simulator >&2
  echo "The demo failed: $1" >&2
  exit 1
}

# start_simulator returns once the simulator has written its variables to the file $1. The other arguments are its flags.
start_simulator() {
  local deadline=$((SECONDS + 60))
  : >"$work/bmcsim.log"
  bin/bmcsim -tfvars "$@" >>"$work/bmcsim.log" 2>&1 &
  simulator=$!
  until [[ -s $1 ]]; do
    kill -0 "$simulator" 2>/dev/null || fail "the simulator stopped."
    ((SECONDS < deadline)) || fail "the simulator did not start within a minute."
    sleep 0.1
  done
}
