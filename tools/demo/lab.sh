#!/usr/bin/env bash
# Applies and destroys a copy of examples/demo-lab against a QEMU server. Run it with `make demo-lab`.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/demo/simulator.sh

cp examples/demo-lab/*.tf "$work/"
ln -s "$PWD/bin/baremetal-agent.iso" "$work/"
ln -s "$PWD/.tools/lab/debian/disk.qcow2" "$work/debian.qcow2"
ssh-keygen -q -t ed25519 -N '' -C demo -f "$work/id_ed25519"
machine="$work/r1-n1"
disks=(nvme.img sata.img)

# show_console prints the agent's lines, and empties the log.
show_console() {
  grep -a -o 'baremetal-agent: .*' "$machine/serial.log" | tr -d '\r' | grep -v '% of' || true
  : >"$machine/serial.log"
}

fail_with_console() {
  tail -n 60 "$machine/serial.log" | cat -v >&2
  fail "$1"
}

is_blank() { cmp --silent --bytes "$(stat -c %s "$machine/$1")" "$machine/$1" /dev/zero; }

say "Starting a QEMU server behind a simulated BMC, with old data on both of its disks"
# shellcheck disable=SC2086
start_simulator "$work/lab.json" -count 1 -transition 0s -qemu -qemu-dir "$work" -qemu-disk 1 ${LABFLAGS:-}
for disk in "${disks[@]}"; do
  for ((mib = $(stat -c %s "$machine/$disk") / 1048576 - 1; mib > 0; mib -= 31)); do
    echo "The last holder's data" | dd of="$machine/$disk" bs=1M seek="$mib" conv=notrunc status=none
  done
  ! is_blank "$disk" || fail "$disk took no data."
done
tf init >/dev/null

say "terraform apply: install Debian, and wait until it has booted"
tf apply -auto-approve | sed -n '/^Plan:/,$p' || fail_with_console "terraform apply failed."

say "What the server's console showed"
show_console

say "ssh: log in with the key from user_data"
# With none of the user's own settings, keys or known hosts.
ssh -F none -n -i "$work/id_ed25519" -o BatchMode=yes -o IdentitiesOnly=yes -o IdentityAgent=none -o ConnectTimeout=120 -o LogLevel=ERROR \
  -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "$("${TERRAFORM:-terraform}" -chdir="$work" output -raw ssh_url)" \
  'echo "$(whoami)@$(hostname) runs Debian $(cat /etc/debian_version) from $(findmnt -no SOURCE /)"' |
  tee "$work/login" || fail_with_console "the login failed."
grep -qx 'debian@n1 runs Debian .* from /dev/nvme0n1p2' "$work/login" || fail "that is not the installed system."

say "terraform destroy: shut the server down, and wipe it"
tf destroy -auto-approve | sed -n '/^Plan:/,$p' || fail_with_console "terraform destroy failed."

say "What the server's console showed"
show_console

say "What is on the disks"
for disk in "${disks[@]}"; do
  is_blank "$disk" || fail "$disk is not blank."
  echo "$disk is blank: all of its $(stat -c %s "$machine/$disk") bytes are zero"
done
