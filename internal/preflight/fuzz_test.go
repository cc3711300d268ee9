package preflight_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/fuzzseed"
)

func addTriples(f *testing.F, examples ...string) {
	texts := fuzzseed.Texts(1000, examples...)
	for i, text := range texts {
		f.Add(text, examples[i%len(examples)], texts[i/2])
	}
}

// readAll parses what it can, and checks that each refusal is short and safe to print.
func readAll[V any](t *testing.T, parse func(string) (V, error), texts ...string) (read []V) {
	for _, text := range texts {
		version, err := parse(text)
		if err == nil {
			read = append(read, version)
		} else if said := err.Error(); len(said) > 2000 || strings.ContainsFunc(said, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("%q is refused with %q", text, said)
		}
	}
	return read
}

func checkOrder[V interface{ Compare(V) int }](t *testing.T, versions []V) {
	for _, a := range versions {
		for _, b := range versions {
			if a.Compare(b) != -b.Compare(a) {
				t.Fatalf("%v and %v disagree on their order", a, b)
			}
			for _, c := range versions {
				if a.Compare(b) <= 0 && b.Compare(c) <= 0 && a.Compare(c) > 0 {
					t.Fatalf("%v, %v and %v go in a circle", a, b, c)
				}
			}
		}
	}
}

func FuzzParseVersion(f *testing.F) {
	addTriples(f, "1.31", "v1.31.2", "v1.31.2+k3s1", "v1.30.4-eks-a737599", "1.31.1-gke.100", "v1.32.0-rc.1", "1.32.0-rc.a", "1.3")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		versions := readAll(t, preflight.ParseVersion, a, b, c)
		checkOrder(t, versions)
		for _, version := range versions {
			rest, found := strings.CutPrefix(strings.TrimLeft(version.String(), "vV"), fmt.Sprint("1.", version.Minor()))
			if !found || rest != "" && !strings.Contains(".-+", rest[:1]) {
				t.Fatalf("%q has the minor %d", version, version.Minor())
			}
			if next, err := preflight.ParseVersion(fmt.Sprintf("1.%d.0-0", version.Minor()+1)); err == nil && version.Compare(next) >= 0 {
				t.Fatalf("%q is not before %q", version, next)
			}
		}
	})
}

func FuzzParseFirmware(f *testing.F) {
	addTriples(f, "2.10", "2.9.0", "iLO 5 v2.72", "A42 v2.60 (08/11/2022)", "GB200Nvl-24.12-8", "1.4a", "1.93.870cf4f0", "SE5C620.86B.02.01.0008", "F20")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		checkOrder(t, readAll(t, preflight.ParseFirmware, a, b, c))
		_, err := preflight.ParseFirmware(a)
		if preflight.MeetsFirmware(a, "0") != (err == nil) || preflight.MeetsFirmware(" "+a+"\r\n", a) != (err == nil || a == "") {
			t.Fatalf("%q (%v) is judged wrongly against zero or itself", a, err)
		}
	})
}
