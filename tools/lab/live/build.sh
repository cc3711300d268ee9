#!/usr/bin/env bash
# Builds live.iso into the current folder: Debian with cloud-init and sshd, which runs from RAM.
set -euo pipefail

here="$(cd "$(dirname "$0")" && pwd)"
out="$PWD"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT

# Debian's mirrors and proxies, as this machine's apt has them. On another distribution, mmdebstrap uses its default mirror.
suite=bookworm
options=()
mapfile -t mirrors < <(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Component: main' 'Identifier: Packages' | sort -u)
if ((${#mirrors[@]})); then
  suite="$(. /etc/os-release && echo "$VERSION_CODENAME")"
fi
while IFS= read -r setting; do
  options+=(--aptopt="$setting")
done < <(apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until)

# Without root, mmdebstrap needs user namespaces, which some distributions restrict.
as_root=()
((EUID == 0)) || ! sudo -n true 2>/dev/null || as_root=(sudo -n)

"${as_root[@]}" mmdebstrap --quiet --variant=essential --architectures=amd64 "${options[@]}" \
  --include=busybox,cloud-init,ifupdown,iproute2,kmod,mount,openssh-server \
  --customize-hook="sync-in ${here@Q} /tmp" \
  --customize-hook='sh "$1/tmp/pack.sh" "$1"' \
  --customize-hook="tar-out /tmp/esp ${work@Q}/esp.tar" \
  "$suite" /dev/null "${mirrors[@]}"

cd "$work"
mkdir iso
tar -xf esp.tar
mformat -C -F -T $((($(du -sm esp | cut -f1) + 4) * 2048)) -h 64 -s 32 -i iso/esp.img ::
mcopy -s -i iso/esp.img esp/* ::
xorrisofs -quiet -V LAB_LIVE -e esp.img -no-emul-boot -o "$out/live.iso" iso
