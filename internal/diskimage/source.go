package diskimage

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/url"
	"regexp"
	"strings"
)

var (
	// urlPattern also matches a mistyped http URL, which must not be printed as a path. One letter is a Windows drive.
	urlPattern      = regexp.MustCompile(`(?i)^\s*(https?:|[a-z][a-z0-9+.-]+://)`)
	checksumPattern = regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$`)
)

// IsURL tells a URL from a path.
func IsURL(location string) bool { return urlPattern.MatchString(location) }

// Name returns a location as it may be printed: a URL loses its user info, query and fragment.
func Name(location string) string {
	if !IsURL(location) {
		return location
	}
	u, err := url.Parse(location)
	if err != nil || u.Host == "" {
		return "(an invalid URL)"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// CheckSource fails unless the location is a path, or an http or https URL with a checksum. It does no I/O.
func CheckSource(location, checksum string) error {
	if strings.TrimSpace(location) == "" {
		return errors.New("the image is empty. Give a path, or an http or https URL")
	}
	if IsURL(location) {
		if u, err := url.Parse(location); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("the image is not a valid http or https URL. Correct it, or give a local file as a plain path")
		}
		if checksum == "" {
			return errors.New(`an image from a URL needs a checksum. Set checksum to "sha256:" or "sha512:" and the digest that its publisher lists`)
		}
	}
	if checksum == "" {
		return nil
	}
	return CheckChecksum(checksum)
}

// CheckChecksum fails unless a checksum is "sha256:" or "sha512:" and a digest. Letter case and surrounding space do not matter.
func CheckChecksum(checksum string) error {
	if !checksumPattern.MatchString(normalize(checksum)) {
		return errors.New("a checksum must be \"sha256:\" followed by 64 hexadecimal digits, or \"sha512:\" followed by 128")
	}
	return nil
}

func normalize(checksum string) string {
	algorithm, digest, _ := strings.Cut(strings.ToLower(checksum), ":")
	return strings.TrimSpace(algorithm) + ":" + strings.TrimSpace(digest)
}

// verify compares a file with a valid checksum.
func verify(ctx context.Context, file *io.SectionReader, checksum string) error {
	want := normalize(checksum)
	algorithm, _, _ := strings.Cut(want, ":")
	digest := map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New}[algorithm]()
	if _, err := io.Copy(digest, fromStart(ctx, file)); err != nil {
		return err
	}
	got := algorithm + ":" + hex.EncodeToString(digest.Sum(nil))
	if got == want {
		return nil
	}
	advice := "The checksum must be that of the published file, before any decompression. Check that the download is complete, " +
		"and that the file and the checksum are from the same release"
	if isWebPage(firstBytes(file)) {
		advice = "It is a web page. Use the address of the image file itself"
	}
	return fmt.Errorf("its checksum is %s, and %s was expected (it has %d bytes). %s", got, want, file.Size(), advice)
}
