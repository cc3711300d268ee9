#!/usr/bin/env bash
# Builds the agent's ISO. Debian's part of it is kept in .tools/agent, until the scripts that make it change.
# Usage: tools/agent/image/build.sh AGENT ISO
set -euo pipefail
umask 022
export PATH="$PATH:/usr/sbin:/sbin"

agent="$(realpath "$1")"
iso="$(realpath -m "$2")"
here="$(cd "$(dirname "$0")" && pwd)"
cache="$(realpath -m "$here/../../../.tools/agent")"
mkdir -p "$cache" "${iso%/*}"
exec 9>"$cache/lock"
flock 9
work="$cache/work"
rm -rf "$work"
mkdir "$work"
trap 'rm -rf "$work"' EXIT
go -C "$here" build -o "$work/slot" ./slot
cd "$work"

key="$({ cat "$here"/{contents,download,system}.sh && echo "${AGENT_FIRMWARE:-}"; } | sha256sum)"
if [[ $key != "$(cat ../key 2>/dev/null)" ]]; then
  echo "Building the agent's system from Debian's packages into .tools/agent" >&2
  "$here/download.sh"
  "$here/system.sh"
  rm -rf ../{key,iso,system.cpio}
  mv iso system.cpio ..
  # The key comes last, so an interrupted build is done again.
  echo "$key" >../key
fi
[[ ${AGENT_FIRMWARE:-} != no ]] || echo "This ISO has no NIC firmware, so NICs such as bnx2, bnx2x and qede do not work with it." >&2

cp -R ../iso iso
cp -R "$here/root" root
install -D "$agent" root/usr/bin/baremetal-agent
{
  cat ../system.cpio
  (cd root && find . | cpio --quiet --create --format=newc --owner=0:0) | zstd -q -12 -T0
} >iso/boot/initrd

# With panic=0 a kernel that fails stays halted. A reboot would start whatever is on the disks.
options='baremetal.agent console=tty0 console=ttyS0,115200 quiet panic=0 sysctl.kernel.sysrq=0 no_timer_check cryptomgr.notests'
install -D /dev/stdin iso/boot/grub/grub.cfg <<GRUB
echo "Loading the baremetal agent"
if linux /boot/linux $options; then
  if initrd /boot/initrd; then boot; fi
fi
echo "The baremetal agent could not be loaded."
while true; do sleep 3600; done
GRUB
cat >iso/isolinux/isolinux.cfg <<ISOLINUX
default agent
noescape 1
allowoptions 0
label agent
  linux /boot/linux
  initrd /boot/initrd
  append $options
ISOLINUX

label="$(cd iso && ../slot)"
xorriso -report_about SORRY -as mkisofs -r -V "$label" -c boot/boot.cat \
  -b isolinux/isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table \
  -eltorito-alt-boot -e boot/efi.img -no-emul-boot -o agent.iso iso 2> >(grep -v '^xorriso [0-9]\|^$' >&2)
# A new file, so that an apply that is serving the old one is not disturbed.
mv -f agent.iso "$iso"
