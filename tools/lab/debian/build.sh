#!/usr/bin/env bash
# Builds Debian with cloud-init and sshd into the current folder, in two forms: live.iso runs from RAM, and disk.qcow2 is a cloud image.
set -euo pipefail
export PATH="$PATH:/usr/sbin:/sbin"

here="$(cd "$(dirname "$0")" && pwd)"
source "$here/../../setup/debian-mirror.sh"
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
done < <(apt_network_settings)

# Without root, mmdebstrap needs user namespaces, which some distributions restrict.
as_root=()
((EUID == 0)) || ! sudo -n true 2>/dev/null || as_root=(sudo -n)

"${as_root[@]}" mmdebstrap --quiet --variant=essential --architectures=amd64 "${options[@]}" \
  --include=busybox,cloud-init,ifupdown,iproute2,kmod,mount,openssh-server \
  --customize-hook="sync-in ${here@Q} /tmp" \
  --customize-hook='sh "$1/tmp/pack.sh" "$1"' \
  --customize-hook="tar-out /tmp/out ${work@Q}/out.tar" \
  "$suite" /dev/null "${mirrors[@]}"

cd "$work"
tar -xf out.tar --strip-components=1

mkdir iso
mformat -C -F -T $((($(du -sm live-esp | cut -f1) + 4) * 2048)) -h 64 -s 32 -i iso/esp.img ::
mcopy -s -i iso/esp.img live-esp/* ::
xorrisofs -quiet -V LAB_LIVE -e esp.img -no-emul-boot -o "$out/live.iso" iso

# In MiB: 1 for the GPT, 16 for the ESP, the root, and 1 for the backup GPT.
root="$(($(stat -c %s root.ext4) >> 20))"
truncate -s "$((root + 18))M" disk.raw
printf 'label: gpt\nstart=1MiB, size=16MiB, type=uefi\nstart=17MiB, size=%sMiB, type=linux\n' "$root" | sfdisk --quiet --no-tell-kernel disk.raw
mformat -T $((16 * 2048)) -h 64 -s 32 -i disk.raw@@1M ::
mcopy -s -i disk.raw@@1M disk-esp/* ::
dd if=root.ext4 of=disk.raw bs=1M seek=17 conv=notrunc,sparse status=none
qemu-img convert -f raw -O qcow2 disk.raw "$out/disk.qcow2"
