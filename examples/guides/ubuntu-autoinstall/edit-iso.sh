#!/bin/sh
# Usage: edit-iso.sh UBUNTU.iso. Writes os.iso, which installs without asking.
set -eu
xorriso -osirrox on -indev "$1" -extract /boot/grub/grub.cfg grub.cfg.orig
sed 's/ ---/ autoinstall ---/' grub.cfg.orig >grub.cfg
grep -q ' autoinstall ---' grub.cfg
rm -f os.iso
xorriso -indev "$1" -outdev os.iso -boot_image any replay -map grub.cfg /boot/grub/grub.cfg
rm -f grub.cfg grub.cfg.orig
