#!/bin/sh
# mmdebstrap's hook. Packs the system at $1 into its /tmp/out: as an initramfs and as a file system, each with its boot loader.
set -eu
cd "$1"
cp -R tmp/root/. .

# The kernel is unpacked and not installed, as only a few of its modules are needed.
(
  cd tmp
  export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
  kernel="$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')"
  apt-get -qq -o APT::Sandbox::User=root download "$kernel" systemd-boot-efi shim-signed grub-efi-amd64-signed
  for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
)
version="$(basename tmp/unpacked/boot/vmlinuz-* | cut -d- -f2-)"
modules="$(find tmp/unpacked -type d -path "*/lib/modules/$version")"
mkdir -p usr/lib/modules
mv "$modules" usr/lib/modules
chroot . depmod "$version"
# module_files prints the files of the named modules, in the order to load them.
module_files() { chroot . modprobe --all --show-depends --set-version "$version" "$@" | awk '$1 == "insmod" && !seen[$2]++ { print "usr" $2 }'; }
module_files ahci nvme sd_mod ext4 >tmp/needed-for-root
# shellcheck disable=SC2046
module_files ext4 $(cat etc/modules) >tmp/needed
find usr/lib/modules -name '*.ko*' | grep -vxFf tmp/needed | xargs rm
chroot . depmod "$version"

for applet in init poweroff reboot; do ln -sf /bin/busybox "usr/sbin/$applet"; done
ln -s usr/sbin/init init

# No key, name or mirror of the machine that built it goes into the images. The rest would only slow the boot.
left_out='(dev|proc|sys|tmp|var/cache)/.*|etc/(ssh/ssh_host_.*|hostname|resolv.conf|apt)|var/(lib/apt|lib/dpkg/info|log/.*)'
left_out="$left_out|usr/share/(doc|i18n|info|locale|man|perl|zoneinfo/right)|usr/lib/[^/]*/(gconv|perl|libperl.*)"
find . -regextype posix-extended -regex "./($left_out)" -prune -o -print >tmp/files

# The options after the console save time under emulation, and keep a starved processor from failing the timer check.
options='console=ttyS0 quiet no_timer_check mitigations=off cryptomgr.notests usb_storage.delay_use=0'

esp=tmp/out/live-esp
install -D tmp/unpacked/usr/lib/systemd/boot/efi/systemd-bootx64.efi $esp/EFI/BOOT/BOOTX64.EFI
cp "tmp/unpacked/boot/vmlinuz-$version" $esp/linux
cpio --quiet -o -H newc <tmp/files | zstd -q -1 >$esp/initrd
install -D /dev/stdin $esp/loader/entries/live.conf <<ENTRY
linux /linux
initrd /initrd
options $options
ENTRY

esp=tmp/out/disk-esp
install -D tmp/unpacked/usr/lib/shim/shimx64.efi.signed $esp/EFI/BOOT/BOOTX64.EFI
install -D tmp/unpacked/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed $esp/EFI/BOOT/grubx64.efi
install -D /dev/stdin $esp/EFI/debian/grub.cfg <<ENTRY
search --label lab-root --set root
linux /boot/linux $options
initrd /boot/initrd
boot
ENTRY

# The disk's initramfs only mounts the root.
mkdir -p tmp/initrd/dev tmp/initrd/proc tmp/initrd/root tmp/disk
for file in /bin/busybox $(chroot . ldd /bin/busybox | grep -o '/[^ ]*'); do chroot . install -D "$file" "/tmp/initrd$file"; done
while read -r file; do install -D "$file" "tmp/initrd/$file"; done <tmp/needed-for-root
cp tmp/needed-for-root tmp/initrd/modules
cp tmp/initrd-init tmp/initrd/init

cpio --quiet -pdm tmp/disk <tmp/files
cp "tmp/unpacked/boot/vmlinuz-$version" tmp/disk/boot/linux
(cd tmp/initrd && find . | cpio --quiet -o -H newc | zstd -q) >tmp/disk/boot/initrd
mke2fs -q -t ext4 -L lab-root -d tmp/disk tmp/out/root.ext4 "$(($(du -sm tmp/disk | cut -f1) + 128))M" >/dev/null
