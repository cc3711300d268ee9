#!/usr/bin/env bash
# Picks the parts of ./debian that the ISO needs: the boot loaders and the kernel into ./iso, and the rest into ./system.cpio.
set -euo pipefail
source "$(dirname "$0")/contents.sh"

usr="$PWD/debian/usr"
libraries=lib/x86_64-linux-gnu
version="$(basename "$usr"/lib/modules/*)"

# add copies a file under /usr into the folder $1, through any link.
add() { install -D "$usr/$2" "$1/usr/$2"; }

# add_program also adds the libraries that it links to.
add_program() {
  local name
  [[ ! -e programs/usr/$1 ]] || return 0
  add programs "$1"
  for name in $(LC_ALL=C readelf --dynamic "$usr/$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    if [[ -e $usr/$libraries/$name ]]; then add_program "$libraries/$name"; else add_program "$libraries/systemd/$name"; fi
  done
}

add_programs() {
  local name
  # udev loads libkmod only once it runs.
  for name in "${programs[@]}" "$libraries/libkmod.so.2"; do add_program "$name"; done
  for name in "${udev_rules[@]}"; do add programs "lib/udev/rules.d/$name.rules"; done
  mkdir -p programs/{dev,etc,proc,run,sys,tmp,usr/lib64}
  for name in bin sbin lib lib64; do ln -s "usr/$name" "programs/$name"; done
  ln -s "../$libraries/ld-linux-x86-64.so.2" programs/usr/lib64/
  ln -s busybox programs/usr/bin/sh
  ln -s ../bin/kmod programs/usr/sbin/modprobe
  ln -s ../bin/udevadm programs/usr/sbin/systemd-udevd
}

add_drivers() {
  local modules="lib/modules/$version" file
  depmod --basedir "$usr" "$version"
  {
    printf '%s\n' "${drivers[@]}"
    (cd "$usr/$modules/kernel" && find "${driver_folders[@]}" -name '*.ko*' -printf '%f\n' | sed 's/\.ko.*//')
  } | xargs modprobe --config /dev/null --dirname "$usr" --set-version "$version" --all --show-depends |
    awk '$1 == "insmod" { sub(/^insmod /, ""); sub(/ +$/, ""); print }' | sort -u >drivers.txt
  while IFS= read -r file; do add drivers "${file#"$usr/"}"; done <drivers.txt
  cp "$usr/$modules"/modules.{order,builtin,builtin.modinfo} "drivers/usr/$modules/"
  depmod --basedir drivers/usr "$version"
  # modprobe reads the binary indexes.
  rm "drivers/usr/$modules"/modules.{alias,symbols,order}

  for file in $(xargs -d '\n' modinfo --field firmware <drivers.txt | sort -u); do
    [[ ! -f $usr/lib/firmware/$file ]] || add drivers "lib/firmware/$file"
  done
  # The kernel reads no other kind of checksum.
  find drivers -type f -path '*/firmware/*' -print0 | xargs -0 -r -n 8 -P "$(nproc)" xz --check=crc32 --lzma2=dict=2MiB
}

add_boot_files() {
  install -D "debian/boot/vmlinuz-$version" iso/boot/linux
  install -D -t iso/isolinux "$usr/lib/ISOLINUX/isolinux.bin" "$usr/lib/syslinux/modules/bios/ldlinux.c32"
  install -D "$usr/lib/shim/shimx64.efi.signed" esp/EFI/BOOT/BOOTX64.EFI
  # This build of GRUB reads /boot/grub/grub.cfg from the CD that it is on.
  install -D "$usr/lib/grub/x86_64-efi-signed/gcdx64.efi.signed" esp/EFI/BOOT/grubx64.efi
  mformat -C -T $((($(du -sk esp | cut -f1) / 1024 + 1) * 2048)) -h 64 -s 32 -i iso/boot/efi.img ::
  mcopy -s -i iso/boot/efi.img esp/EFI ::
}

add_programs
add_drivers
add_boot_files
cp packages.txt iso/
(cd "$usr/share/doc" && tar --create --xz --dereference --owner=0 --group=0 ./*/copyright) >iso/copyright.tar.xz

# Drivers and firmware are compressed one by one, so a boot unpacks only those that the server needs.
# Their archive comes first, as the kernel finds an uncompressed one only at a multiple of four bytes.
archive() { (cd "$1" && find . | LC_ALL=C sort | cpio --quiet --create --format=newc --owner=0:0); }
{
  archive drivers
  archive programs | zstd -q -15 -T0
} >system.cpio
