#!/usr/bin/env bash
# Installs the provider as the manual says, from a snapshot's zip and from a clone of HEAD, and applies the
# quickstart with each on Terraform and on OpenTofu. It also runs baremetalctl and bmcsim from the snapshot's archives.
# Run it with `make release-check`.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD

# With no network but loopback, an `init` that asked a registry would fail.
if [[ ${1:-} != --isolated ]]; then
  go mod download
  if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
    exec unshare --map-root-user --net bash -c 'ip link set lo up && exec tools/release/check.sh --isolated'
  fi
  echo "No network namespace can be made here (that needs Linux, unshare and ip), so the network stays on." >&2
fi

source tools/setup/terraform-env.sh
make_version=$VERSION
unset TF_CLI_CONFIG_FILE "${!XDG_@}" MAKEFLAGS PLUGIN_DIR REGISTRIES VERSION
# Go keeps its caches and settings when HOME changes, so no dependency is compiled again.
for name in GOCACHE GOMODCACHE GOENV; do
  export "$name=$(go env $name)"
done
export GOPROXY=off

work="$(mktemp -d)"
export GNUPGHOME="$work/gnupg"
simulator=
stop_simulator() {
  [[ -z $simulator ]] || { kill "$simulator" && wait "$simulator"; } 2>/dev/null || true
  simulator=
}
clean_up() {
  stop_simulator
  gpgconf --kill gpg-agent 2>/dev/null || true
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

say() { printf '==> %s (at %ss)\n' "$1" "$SECONDS"; }

fail() {
  cat "$work/log" >&2
  echo "The release check failed: $1" >&2
  exit 1
}

quietly() { "$@" >"$work/log" 2>&1 || fail "$*"; }

new_home() {
  export HOME="$work/$1"
  mkdir "$HOME"
}

# quickstart applies a new copy of it with the program $1, against new simulated BMCs, and checks what they saw.
quickstart() {
  local dir="$HOME/$1" deadline=$((SECONDS + 60))
  mkdir "$dir"
  cp "$root"/examples/quickstart/*.tf "$dir/"
  "$work/tools/bmcsim" -tfvars "$dir/bmcsim.auto.tfvars.json" >"$dir/bmcsim.log" 2>&1 &
  simulator=$!
  until [[ -s $dir/bmcsim.auto.tfvars.json ]]; do
    ((SECONDS < deadline)) || fail "the simulator did not start: $(cat "$dir/bmcsim.log")"
    sleep 0.1
  done
  quietly "$1" -chdir="$dir" init
  quietly "$1" -chdir="$dir" apply -auto-approve
  stop_simulator
  grep -q 'boots: 1 (not from disk: 1).*machines left on: 1$' "$dir/bmcsim.log" ||
    fail "want one boot from the network, got: $(cat "$dir/bmcsim.log")"
  say "$1 applied the quickstart"
}

# snapshot releases for this platform alone, into $work/dist, signed with a key that is thrown away.
snapshot() {
  mkdir -m 0700 "$GNUPGHOME"
  quietly gpg --batch --passphrase '' --quick-generate-key 'Release check' rsa2048 sign never
  GPG_FINGERPRINT="$(gpg --list-keys --with-colons 2>/dev/null | awk -F: '$1 == "fpr" { print $10 }')"
  export GPG_FINGERPRINT
  sed "s/^\( *targets:\).*/\1 [$platform]/" .goreleaser.yml >"$work/goreleaser.yml"
  echo "dist: $work/dist" >>"$work/goreleaser.yml"
  quietly goreleaser release --snapshot --config "$work/goreleaser.yml"
}

# prints_version checks the version that was stamped into the program $1.
prints_version() {
  quietly "$1" --version
  [[ $(<"$work/log") == "${1##*/} $2" ]] || fail "$1 --version must print $2."
}

# from_guide runs the install guide's block of commands that has the text $1, for this snapshot and platform. Further arguments are sed's.
from_guide() {
  local commands
  commands="$(awk -v text="$1" '/^```/ { if (index(block, text)) printf "%s", block; block = ""; open = /shell/; next } open { block = block $0 "\n" }' "$root/docs/guides/install.md" |
    sed -e "s/${make_version//./\\.}/$version/; s/linux_amd64/$platform/; s/linux-amd64/${platform/_/-}/" "${@:2}")"
  [[ -n $commands ]] || fail "the install guide has no commands with '$1'."
  quietly bash -euc "$commands"
}

platform="$(go env GOOS)_$(go env GOARCH)"

say "From a snapshot's zip"
new_home zip
snapshot
cd "$work/dist"
release="$(echo terraform-provider-baremetal_*_SHA256SUMS)"
release=${release%_SHA256SUMS}
# GoReleaser gives the manifest this name only as it uploads it.
cp "$root/terraform-registry-manifest.json" "${release}_manifest.json"
quietly shasum -a 256 -c "${release}_SHA256SUMS"
[[ $(<"$work/log") == "${release}_$platform.zip: OK"$'\n'"${release}_manifest.json: OK" ]] ||
  fail "SHA256SUMS must list the zip and the manifest, and nothing else."
version=${release##*_}
mkdir "$work/tools"
for tool in baremetalctl bmcsim; do
  from_guide 'tar -xzf' -e "s/baremetalctl/$tool/"
  mv "$tool" "$work/tools/"
  prints_version "$work/tools/$tool" "$version"
  prints_version "$root/bin/$tool" "$make_version"
done
for registry in registry.terraform.io registry.opentofu.org; do
  from_guide SHA256SUMS.sig -e "s/registry.terraform.io/$registry/"
done
quickstart terraform
quickstart tofu
quietly "$work/tools/baremetalctl" servers --store "sqlite:$HOME/tofu/baremetal.db"
grep -q ' provisioned' "$work/log" || fail "baremetalctl did not list the quickstart's server."

say "From a clone"
new_home clone
quietly git clone "file://$root" "$HOME/src"
cd "$HOME/src"
quietly make install
quickstart terraform
quickstart tofu

say "Over an older build"
# One more byte makes it another build, and saves linking one.
echo >>bin/terraform-provider-baremetal
quietly make --assume-old=provider install
advice="$(sed -n 's/^  terraform //p' "$work/log")"
[[ -n $advice ]] || fail "make install did not say how to update a lock file."
for program in terraform tofu; do
  cd "$HOME/$program"
  ! "$program" validate >"$work/log" 2>&1 || fail "$program accepted a build that is not in its lock file."
  # One program follows the advice of make, and the other that of the guide.
  if [[ $program == tofu ]]; then quietly bash -c "tofu $advice"; else from_guide 'providers lock'; fi
  quietly "$program" validate
  say "$program took the new build"
done
