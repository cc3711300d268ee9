package bmc_test

import (
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

func TestCleanText_IsSafeForATerminal(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"  EPYC 7763   \x00":       "EPYC 7763",
		"two\nlines":               "two lines",
		"\x1b[31mred\u202e\u009b":  "[31mred",
		strings.Repeat("é", 10000): strings.Repeat("é", bmc.MaxTextLength) + "…",
	} {
		if got := bmc.CleanText(text); got != want {
			t.Errorf("bmc.CleanText(%.30q) = %.30q, want %.30q", text, got, want)
		}
	}
}
