package bmcsim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
)

const (
	extentHeaderBytes = 16
	maxExtentBytes    = 4 << 20
	// seedMarginBytes is the room for a seed's alignment and the backup GPT.
	seedMarginBytes = 3 << 20
)

func (a *agentRun) install(ctx context.Context, job *installJob) error {
	i := slices.IndexFunc(a.state.Disks, func(d blockDevice) bool { return d.Path == job.Disk })
	if i < 0 {
		a.logJob("install", job.Disk)
		return a.fail(ctx, fmt.Errorf("there is no disk %s", job.Disk))
	}
	disk := a.state.Disks[i]
	a.logJob("install", job.Disk, disk)
	seed, err := job.check(disk)
	if err != nil {
		return a.fail(ctx, err)
	}

	a.step(func() { a.overwrite(disk.drives, Partial, ByAgent) })
	a.state.TotalBytes = job.StreamBytes
	if err := a.midJob(ctx, "writing", WhileWriting); err != nil {
		return err
	}
	if a.AgentFaults().InstallFails {
		return a.fail(ctx, fmt.Errorf("writing %s: input/output error", disk.Path))
	}
	var sum uint32
	var unread error
	if err := a.reportDuring(ctx, func(ctx context.Context) { sum, unread = job.fetch(ctx, a.client) }); err != nil {
		return err
	}
	if unread != nil {
		return a.fail(ctx, fmt.Errorf("reading the image: %w", unread))
	}
	a.state.DoneBytes = job.StreamBytes
	if err := a.holdAt(ctx, BeforeCommit); err != nil {
		return err
	}
	return a.commit(ctx, disk, seed, sum)
}

func (a *agentRun) commit(ctx context.Context, disk blockDevice, seed Seed, sum uint32) error {
	a.state.Step = "written"
	if _, err := a.reportUntil(ctx, func(answer *agentReply) bool { return answer != nil && answer.Commit }); err != nil {
		return err
	}
	a.step(func() {
		a.putSystem(disk.drives, Installed, ByAgent, seed)
		a.pendingCall = findCall(seed, "", nil)
		for _, d := range disk.drives {
			d.CRC32 = sum
			d.Installs++
		}
	})
	// From here on, nothing that the provider says or fails to say keeps the machine on.
	if a.holdAt(ctx, AfterCommit) != nil {
		a.waitAt(ctx, AfterCommit)
	}
	a.state.Step = "done"
	tries := 0
	_, _ = a.reportUntil(ctx, func(answer *agentReply) bool {
		tries++
		return answer != nil || tries == doneTries
	})
	return nil
}

// check refuses a job before its first write, and returns its seed.
func (job *installJob) check(disk blockDevice) (seed Seed, err error) {
	needed := job.ImageBytes
	if len(job.Seed) > 0 {
		needed += int64(len(job.Seed)) + seedMarginBytes
		if seed, err = parseSeed(job.Seed); err != nil {
			return seed, fmt.Errorf("the seed is not a sound FAT12 or FAT16 volume: %w", err)
		}
	}
	if job.ImageBytes <= 0 || needed > disk.Bytes {
		return seed, fmt.Errorf("the image needs %d bytes, and %s has %d", needed, disk.Path, disk.Bytes)
	}
	return seed, checkAgentURL(job.ImageURL)
}

// fetch checks the stream of extents, and returns the checksum of the image that it describes.
func (job *installJob) fetch(ctx context.Context, client fetcher) (sum uint32, err error) {
	response, err := client.send(ctx, http.MethodGet, job.ImageURL, nil, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the server answered GET with %d", response.StatusCode)
	}
	var end, read int64
	var data []byte
	for {
		var header struct {
			Offset      int64
			Length, CRC uint32
		}
		if err := binary.Read(response.Body, binary.BigEndian, &header); err != nil {
			return 0, fmt.Errorf("the stream has no end: %w", err)
		}
		length := int64(header.Length)
		read += extentHeaderBytes + length
		switch {
		case length == 0 && read != job.StreamBytes:
			return 0, fmt.Errorf("the stream has %d bytes, not %d", read, job.StreamBytes)
		case length == 0:
			return withZeros(sum, job.ImageBytes-end), nil
		case length > maxExtentBytes || header.Offset < end || header.Offset > job.ImageBytes-length:
			return 0, fmt.Errorf("an extent of %d bytes at %d is out of place", length, header.Offset)
		}
		data = slices.Grow(data[:0], int(length))[:length]
		if _, err := io.ReadFull(response.Body, data); err != nil {
			return 0, fmt.Errorf("an extent is cut short: %w", err)
		}
		if crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) != header.CRC {
			return 0, errors.New("an extent fails its checksum")
		}
		sum, end = crc32.Update(withZeros(sum, header.Offset-end), crc32.IEEETable, data), header.Offset+length
	}
}

// withZeros extends an IEEE checksum by n zero bytes, each of which multiplies it by x^8. So a hole of any size costs nothing.
func withZeros(sum uint32, n int64) uint32 {
	multiply := func(a, b uint32) (product uint32) {
		for ; a != 0; a <<= 1 {
			product ^= b * (a >> 31)
			b = b>>1 ^ crc32.IEEE*(b&1)
		}
		return product
	}
	sum = ^sum
	for power := uint32(1 << (31 - 8)); n > 0; n, power = n>>1, multiply(power, power) {
		if n&1 == 1 {
			sum = multiply(power, sum)
		}
	}
	return ^sum
}
