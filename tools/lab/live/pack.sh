#!/bin/sh
# mmdebstrap's hook. Packs the system at $1 as an initramfs, with a kernel and a boot loader, into its /tmp/esp.
set -eu
cd "$1"
cp -R tmp/root/. .

# The kernel is unpacked and not installed, as only a few of its modules are needed.
(
  cd tmp
  export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
  kernel="$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')"
  apt-get -qq -o APT::Sandbox::User=root download "$kernel" systemd-boot-efi
  for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
)
version="$(basename tmp/unpacked/boot/vmlinuz-* | cut -d- -f2-)"
modules="$(find tmp/unpacked -type d -path "*/lib/modules/$version")"
mkdir -p usr/lib/modules
mv "$modules" usr/lib/modules
chroot . depmod "$version"
xargs chroot . modprobe --all --show-depends --set-version "$version" <etc/modules | awk '$1 == "insmod" { print "usr" $2 }' >tmp/needed
find usr/lib/modules -name '*.ko*' | grep -vxFf tmp/needed | xargs rm
chroot . depmod "$version"

for applet in init poweroff reboot; do ln -sf /bin/busybox "usr/sbin/$applet"; done
ln -s usr/sbin/init init

mkdir -p tmp/esp/EFI/BOOT tmp/esp/loader/entries
cp tmp/unpacked/usr/lib/systemd/boot/efi/systemd-bootx64.efi tmp/esp/EFI/BOOT/BOOTX64.EFI
cp "tmp/unpacked/boot/vmlinuz-$version" tmp/esp/linux
# The options after the console save time under emulation, and keep a starved processor from failing the timer check.
cat >tmp/esp/loader/entries/live.conf <<ENTRY
linux /linux
initrd /initrd
options console=ttyS0 quiet no_timer_check mitigations=off cryptomgr.notests usb_storage.delay_use=0
ENTRY

# No key, name or mirror of the machine that built it goes into the image. The rest would only slow the boot.
left_out='(dev|proc|sys|tmp|var/cache)/.*|etc/(ssh/ssh_host_.*|hostname|resolv.conf|apt)|var/(lib/apt|lib/dpkg/info|log/.*)'
left_out="$left_out|usr/share/(doc|i18n|info|locale|man|perl|zoneinfo/right)|usr/lib/[^/]*/(gconv|perl|libperl.*)"
find . -regextype posix-extended -regex "./($left_out)" -prune -o -print | cpio --quiet -o -H newc | zstd -q -1 >tmp/esp/initrd
