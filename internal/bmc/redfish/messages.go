package redfish

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc"
)

// message words a reply for an error.
func (c *client) message(got reply) string {
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", got.status, http.StatusText(got.status)))
	if messages := c.sanitize(messagesOf(got.doc)); messages != "" {
		return message + ": " + messages
	}
	return message
}

// messagesOf joins the messages in an error or a task, not yet safe to print.
func messagesOf(doc object) string {
	var messages []string
	for _, entry := range messageEntries(doc) {
		// Some BMCs give only the ID.
		if message := firstRaw(entry, "Message", "MessageId"); message != "" {
			messages = append(messages, message)
		}
	}
	if len(messages) == 0 {
		return firstRaw(doc.child("error"), "message", "code")
	}
	return strings.Join(slices.Compact(messages), " ")
}

func messageEntries(doc object) []object {
	return slices.Concat(doc.list("error", "@Message.ExtendedInfo"), doc.list("@Message.ExtendedInfo"), doc.list("Messages"))
}

func firstRaw(doc object, key, otherwise string) string {
	if text := doc.raw(key); text != "" {
		return text
	}
	return doc.raw(otherwise)
}

// mentions reports whether an error's IDs or texts hold any of the phrases.
func (r reply) mentions(phrases ...string) bool {
	text := r.doc.raw("error", "code") + " " + messagesOf(r.doc)
	for _, entry := range messageEntries(r.doc) {
		text += " " + entry.raw("MessageId")
	}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// sanitize cleans a BMC's text and hides the secrets that it may echo. They are hidden
// first, since cleaning may cut one in two.
func (c *client) sanitize(text string) string {
	login := c.target.Credentials
	var pairs []string
	for _, secret := range slices.Concat(c.imageSecrets, []string{basicToken(login), c.currentSession().token, login.Password, url.QueryEscape(login.Password)}) {
		if secret != "" {
			pairs = append(pairs, secret, "***")
		}
	}
	hide := strings.NewReplacer(pairs...).Replace
	return hide(bmc.CleanText(withoutURLSecrets(hide(text))))
}

func basicToken(login bmc.Credentials) string {
	return base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
}
