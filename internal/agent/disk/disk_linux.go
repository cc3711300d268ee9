package disk

import "golang.org/x/sys/unix"

const directFlag = unix.O_DIRECT

// zeroRange is BLKZEROOUT on a block device: the kernel writes the zeros itself if the drive cannot.
func (d *Disk) zeroRange(start, length int64) error {
	return unix.Fallocate(int(d.Fd()), unix.FALLOC_FL_ZERO_RANGE|unix.FALLOC_FL_KEEP_SIZE, start, length)
}

// StartSync starts to write out a range, and does not wait. Sync reports any failure.
func (d *Disk) StartSync(start, end int64) {
	_ = unix.SyncFileRange(int(d.Fd()), start, end-start, unix.SYNC_FILE_RANGE_WRITE)
}
