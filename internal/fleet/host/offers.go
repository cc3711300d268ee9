package host

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fileserver"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/problem"
)

// offers are the URLs of one server's boot. Each is nil if the boot has none.
type offers struct {
	image, seed, call *fileserver.Offer
	// agent takes the agent's reports, and disk is the image that it writes.
	agent, disk *fileserver.Offer
	// imageRead is set just before the record says so.
	imageRead atomic.Bool
	// armed means that the record's unfinished boot is the one with these URLs, and no earlier one.
	armed bool
}

// missed reports whether the boot has had none of its seed, or was refused a part of its image.
func (o *offers) missed() bool {
	return o.armed && (o.seed != nil && o.seed.Progress().Bytes == 0 || o.image != nil && o.image.Err() != nil)
}

func (o *offers) closeMedia() {
	o.image.Close()
	o.seed.Close()
	o.agent.Close()
	o.disk.Close()
}

func (o *offers) close() {
	o.closeMedia()
	o.call.Close()
}

// progress is a paragraph for an error, on how far the served media got. It is empty if there are none.
func (o *offers) progress() string {
	var sentences []string
	if o.image != nil {
		name := "the image"
		if o.agent != nil {
			name = "the agent's ISO"
		}
		sentences = append(sentences, howFar(o.image, name))
	}
	if o.seed != nil {
		sentences = append(sentences, howFar(o.seed, "the seed"))
	}
	if sentences == nil {
		return ""
	}
	return "\n\n" + strings.Join(sentences, " ")
}

// howFar says what the file server saw of a file's client, and what to do if that was nothing.
func howFar(offer *fileserver.Offer, file string) string {
	who, p := "The BMC", offer.Progress()
	if offer.Client.Booted {
		who = "The server"
	}
	switch {
	case p.Bytes > 0:
		return fmt.Sprintf("%s read %s of %s.", who, byteCount(p.Bytes), file)
	case p.Requests > 0:
		return fmt.Sprintf("%s found %s at %s, but did not read it.", who, file, offer.Origin())
	case p.Refusal != nil:
		return fmt.Sprintf("%s connected to %s for %s, but refused the certificate (from %s: %v). Set `file_server.cert_pem` and `key_pem` to one that it trusts, "+
			"turn off its certificate verification, or set `file_server.scheme = \"http\"`.",
			who, offer.Origin(), file, p.Refusal.From, p.Refusal.Err)
	}
	return fmt.Sprintf("%s never connected to %s for %s. %s", who, offer.Origin(), file, adviseAddress(offer))
}

func adviseAddress(offer *fileserver.Offer) string {
	return fmt.Sprintf("If it cannot reach this machine at that address, set `%s`. If a firewall blocks the port, choose an open one with `file_server.listen`.", offer.Client.Setting())
}

func byteCount(n int64) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%d MiB", n>>20)
	case n >= 1<<10:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// explainRefusal rewords a BMC's refusal of a served URL: the user did not write it, so advice to check it would not help.
func explainRefusal(offer *fileserver.Offer, err error) error {
	var failure *bmc.Error
	if offer == nil || !errors.As(err, &failure) {
		return err
	}
	p := offer.Progress()
	if failure.Fault != bmc.ImageRefused && (failure.Fault != bmc.Refused || p.Refusal == nil) {
		return err
	}
	text := strings.TrimSpace(strings.Replace(err.Error(), failure.Advice, "", 1))
	return problem.Errorf(problem.FileNotRead, "%s\n\n%s", offer.Redact(text), howFar(offer, "the file"))
}
