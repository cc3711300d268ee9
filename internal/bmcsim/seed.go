package bmcsim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
	"github.com/diskfs/go-diskfs/filesystem/fat16"
)

const (
	maxSeedBytes = 64 << 20
	// maxSeedPath ends the walk of a folder that contains itself.
	maxSeedPath = 1024
)

// Seed is the FAT volume that an operating system found in the second virtual media slot.
type Seed struct {
	Label string
	// Files holds each file's content by its path, such as "user-data" or "combustion/script".
	Files map[string]string
	// Err says why a volume was there and could not be read.
	Err error
}

// Seed returns what the last boot from CD, HTTP or PXE read; the zero value if it found
// no volume on loopback. After an install by the agent, it is that job's. It outlasts an eject
// and boots from disk, as an installation does, until its disk is overwritten.
func (s *System) Seed() Seed {
	s.bmc.mu.Lock()
	defer s.bmc.unlock()
	seed := s.seed
	seed.Files = maps.Clone(seed.Files)
	return seed
}

// mountedSeed returns the image that the host sees as a USB stick or a floppy, or "".
func (s *System) mountedSeed() string {
	for _, slot := range s.bmc.slots {
		if slot.system == s && slot.inserted && slot.takesDisk && !slot.holdsCD() && !s.bmc.faults.MediaDetached {
			return slot.image
		}
	}
	return ""
}

func (u *startup) readSeed(ctx context.Context) Seed {
	mounted := func() (image string) {
		u.step(func() { image = u.mountedSeed() })
		return image
	}
	image := mounted()
	if !fetchable(image) {
		return Seed{}
	}
	client := newFetcher(u.bmc.Faults())
	defer client.CloseIdleConnections()
	var volume seedBuffer
	if err := client.stream(ctx, &volume, image, func() bool { return mounted() == image }); err != nil {
		return Seed{Err: err}
	}
	seed, err := parseSeed(volume)
	if err != nil {
		return Seed{Err: fmt.Errorf("it is not a sound FAT12 or FAT16 volume: %w", err)}
	}
	return seed
}

type seedBuffer []byte

func (b *seedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxSeedBytes {
		return 0, fmt.Errorf("the volume is over %d MiB", maxSeedBytes>>20)
	}
	*b = append(*b, p...)
	return len(p), nil
}

// memoryFile is as much of a file as the FAT library reads through.
type memoryFile struct{ *bytes.Reader }

func (memoryFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (memoryFile) Close() error { return nil }

func parseSeed(data []byte) (seed Seed, err error) {
	// The library divides and indexes by what the volume says, unchecked.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	storage, size := file.New(memoryFile{bytes.NewReader(data)}, true), int64(len(data))
	volume, err := fat12.Read(storage, size, 0, 0)
	if err != nil {
		larger, err := fat16.Read(storage, size, 0, 0)
		if err != nil {
			return Seed{}, err
		}
		volume = larger.FileSystem
	}
	seed = Seed{Label: strings.TrimSpace(volume.Label()), Files: map[string]string{}}
	return seed, readFolder(volume, ".", size, seed.Files)
}

func readFolder(volume fs.ReadDirFS, folder string, volumeSize int64, files map[string]string) error {
	entries, err := volume.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := strings.TrimPrefix(folder+"/"+entry.Name(), "./")
		info, err := entry.Info()
		switch {
		case err != nil:
		case len(name) > maxSeedPath || info.Size() > volumeSize:
			err = fmt.Errorf("the entry %.64q is too deep or too large", name)
		case entry.IsDir():
			err = readFolder(volume, name, volumeSize, files)
		default:
			files[name], err = readFile(volume, name, info.Size())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readFile reads all at once, since the library can pass a file's end when it starts inside a cluster.
func readFile(volume fs.FS, name string, size int64) (string, error) {
	f, err := volume.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content := make([]byte, size)
	_, err = io.ReadFull(f, content)
	return string(content), err
}
