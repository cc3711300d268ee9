#!/usr/bin/env bash
# Builds three UEFI programs into the current folder, a FAT disk image that boots each, and an ISO. None is signed.
set -euo pipefail

build() {
  gcc -c -O -ffreestanding -fpie -fno-stack-protector -fno-asynchronous-unwind-tables -fno-ident -fcf-protection=none -mno-red-zone \
    -DNAME="\"$1\"" "${@:2}" -o "$1.o" "$(dirname "$0")/payload.c"
  ld -m i386pep --subsystem 10 --entry start --strip-all -o "$1.efi" "$1.o"
  rm "$1.o"
  mformat -C -f 1440 -i "$1.img" ::
  mmd -i "$1.img" ::EFI ::EFI/BOOT
  mcopy -i "$1.img" "$1.efi" ::EFI/BOOT/BOOTX64.EFI
}

build wait
build reboot -DRESET=0
build power-off -DRESET=2
xorriso -as mkisofs -quiet -o wait.iso -e wait.img -no-emul-boot wait.img
