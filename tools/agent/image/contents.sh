# shellcheck shell=bash disable=SC2034
# What the agent's system takes from Debian.

suite=trixie

# These come with their dependencies, for the libraries.
packages=(busybox kmod udev util-linux fdisk nvme-cli hdparm efibootmgr)
boot_packages=(shim-signed grub-efi-amd64-signed isolinux syslinux-common)
# From non-free-firmware. Only the files that one of the drivers names go in.
firmware_packages=(firmware-{bnx2,bnx2x,qlogic,intel-misc,misc-nonfree,myricom,realtek})

# Under /usr. Every other command is one of busybox's.
programs=(
  bin/{busybox,kmod,udevadm,lsblk,efibootmgr}
  sbin/{blkdiscard,blkid,blockdev,sfdisk,nvme,hdparm}
  lib/udev/{ata_id,cdrom_id,scsi_id}
)

# These load drivers and name disks. None assembles a RAID or LVM volume, which would write to its disks.
udev_rules=(60-cdrom_id 60-persistent-storage 80-drivers)

# Every driver in these folders of the kernel goes in, and so do the ones named below.
driver_folders=(drivers/ata drivers/net/ethernet drivers/net/phy)

# iSCSI, Fibre Channel and NVMe over Fabrics are left out, so that the agent cannot see a shared disk.
drivers=(
  nvme vmd sd_mod sr_mod mtip32xx mmc_block sdhci_pci sdhci_acpi
  megaraid_sas mpt3sas mpi3mr mptsas smartpqi hpsa aacraid arcmsr isci mvsas pm80xx 3w_9xxx 3w_sas
  virtio_pci virtio_blk virtio_scsi virtio_net virtio_rng vmw_pvscsi vmxnet3 hv_storvsc hv_netvsc
  xhci_pci xhci_pci_renesas ehci_pci ohci_pci uhci_hcd usb_storage uas
  r8152 ax88179_178a 8021q
  isofs vfat nls_ascii nls_cp437 nls_utf8 efivarfs
  button evdev
)
