package client

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// maxPlainText is far above any explanation. A longer body is something else.
const maxPlainText = 16 << 10

// Message formats a reply for an error.
func (c *Client) Message(got Reply) string {
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", got.Status, http.StatusText(got.Status)))
	if explanation := c.Sanitize(got.explanation()); explanation != "" {
		return message + ": " + explanation
	}
	return message
}

// explanation is the BMC's own words, not yet safe to print.
func (r Reply) explanation() string { return cmp.Or(messagesOf(r.Doc), r.plainText) }

// plainTextOf returns the body of a failure that is neither JSON nor a web page.
func plainTextOf(status int, content []byte) string {
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff")))
	if status < http.StatusBadRequest || len(content) > maxPlainText || !utf8.Valid(content) || bytes.IndexAny(content, "<{") == 0 {
		return ""
	}
	return string(content)
}

// messagesOf joins the messages in an error or a task, not yet safe to print.
func messagesOf(doc resource.Object) string {
	var texts, ids []string
	for _, entry := range messageEntries(doc) {
		if text := entry.Raw("Message"); text != "" {
			texts = append(texts, text)
		} else if id := idOf(entry); id != "" {
			ids = append(ids, id)
		}
	}
	summary := cmp.Or(doc.Raw("error", "message"), doc.Raw("error"), doc.Raw("message"))
	if len(texts) == 0 && summary != "" && !strings.Contains(summary, "ExtendedInfo") {
		texts = []string{summary}
		ids = slices.DeleteFunc(ids, func(id string) bool { return strings.HasSuffix(id, ".GeneralError") })
	}
	return cmp.Or(strings.Join(slices.Compact(append(texts, ids...)), " "), summary, doc.Raw("error", "code"))
}

// idOf returns a message's ID with its arguments, which is all that some BMCs give.
func idOf(entry resource.Object) string {
	values, _ := entry.Value("MessageArgs").([]any)
	var args []string
	for _, value := range values {
		if arg, ok := value.(string); ok && arg != "" {
			args = append(args, arg)
		}
	}
	if len(args) == 0 {
		return entry.Raw("MessageId")
	}
	return entry.Raw("MessageId") + " (" + strings.Join(args, ", ") + ")"
}

func messageEntries(doc resource.Object) []resource.Object {
	return slices.Concat(doc.List("error", "@Message.ExtendedInfo"), doc.List("@Message.ExtendedInfo"), doc.List("Messages"))
}
