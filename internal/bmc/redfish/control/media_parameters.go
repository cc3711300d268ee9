package control

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/client"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

const (
	protocolKey = "TransferProtocolType"
	userNameKey = "UserName"
	passwordKey = "Password"
)

// shareSchemes are those whose login a BMC takes as parameters, and not from the URL.
var shareSchemes = []string{"smb", "cifs", "nfs", "ftp", "sftp", "scp"}

// insertParameters is the body of an insert, and what is left to try if the BMC objects to it.
type insertParameters struct {
	body resource.Object
	// next has the values to try in turn when a refusal names a parameter. Nil leaves it out.
	next map[string][]any
}

func newInsertParameters(image string, byPatch bool) *insertParameters {
	scheme, _, _ := strings.Cut(strings.ToLower(image), ":")
	protocol := strings.ToUpper(scheme)
	p := &insertParameters{body: resource.Object{"Image": image}, next: map[string][]any{
		protocolKey: {protocol}, "TransferMethod": {"Stream"}, "Inserted": {true}, "WriteProtected": {true},
		// Some BMCs want a login for every image. They never get their own, which they would pass on to the image's server.
		userNameKey: {"", "none"}, passwordKey: {"", "none"},
	}}
	if byPatch {
		p.sendFirst("Inserted", true)
	}
	if scheme == "smb" || scheme == "cifs" {
		p.sendFirst(protocolKey, "CIFS")
	}
	at, err := url.Parse(image)
	if err != nil || at.User == nil {
		return p
	}
	password, _ := at.User.Password()
	p.next[userNameKey], p.next[passwordKey] = []any{at.User.Username()}, []any{password}
	if slices.Contains(shareSchemes, scheme) {
		p.body[userNameKey], p.body[passwordKey] = at.User.Username(), password
		p.next[userNameKey], p.next[passwordKey] = nil, nil
		// Cut as text, so that the path keeps its spelling.
		prefix, rest, _ := strings.Cut(image, "://")
		authority, _, _ := strings.Cut(rest, "/")
		p.body["Image"] = prefix + "://" + rest[strings.LastIndex(authority, "@")+1:]
	}
	return p
}

// sendFirst sends an optional parameter until the BMC objects to it.
func (p *insertParameters) sendFirst(name string, value any) {
	p.body[name], p.next[name] = value, []any{nil}
}

// amend changes the parameters that a refusal names, and reports whether there is anything new to send.
func (p *insertParameters) amend(refusal client.Reply, slot resource.Object) (changed bool) {
	for name, values := range p.next {
		isLogin := name == userNameKey || name == passwordKey
		// A refusal that only mentions a login may be the image server's.
		if len(values) == 0 || !refusal.Rejects(name) || isLogin && !p.body.Has(name) && !slices.Contains(refusal.Missing(), name) {
			continue
		}
		if p.body[name], p.next[name] = values[0], values[1:]; values[0] == nil {
			delete(p.body, name)
		}
		changed = true
	}
	if changed {
		return true
	}
	others := maps.Clone(slot)
	maps.DeleteFunc(others, func(name string, _ any) bool { _, known := p.next[name]; return known })
	return addMissing(p.body, others, refusal)
}
