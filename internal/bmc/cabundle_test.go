package bmc_test

import (
	"crypto/x509"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func TestParseCABundle_FindsEveryCertificate(t *testing.T) {
	t.Parallel()
	first, second := simtest.Start(t, bmcsim.Options{}).CACertPEM(), simtest.Start(t, bmcsim.Options{}).CACertPEM()
	want := x509.NewCertPool()
	want.AppendCertsFromPEM([]byte(first + second))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first + second)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"joined files with marks": "\ufeff" + first + "\ufeff" + second,
		"indented, with CRLF":     strings.ReplaceAll("\n"+first+second, "\n", "\r\n\t "),
		"UTF-16":                  utf16,
	} {
		if got, err := bmc.ParseCABundle(text); err != nil || !got.Equal(want) {
			t.Errorf("%s: not both certificates: %v", name, err)
		}
	}
	for _, text := range []string{"", "\ufeff", "ca.pem", first[:len(first)/2]} {
		if _, err := bmc.ParseCABundle(text); !errors.Is(err, bmc.ErrBadCA) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
