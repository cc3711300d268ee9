package client

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmc/redfish/resource"
)

// Message formats a reply for an error.
func (c *Client) Message(got Reply) string {
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", got.Status, http.StatusText(got.Status)))
	if messages := c.Sanitize(messagesOf(got.Doc)); messages != "" {
		return message + ": " + messages
	}
	return message
}

// messagesOf joins the messages in an error or a task, not yet safe to print.
func messagesOf(doc resource.Object) string {
	var messages []string
	for _, entry := range messageEntries(doc) {
		// Some BMCs give only the ID.
		if message := firstRaw(entry, "Message", "MessageId"); message != "" {
			messages = append(messages, message)
		}
	}
	if len(messages) == 0 {
		return firstRaw(doc.Child("error"), "message", "code")
	}
	return strings.Join(slices.Compact(messages), " ")
}

func messageEntries(doc resource.Object) []resource.Object {
	return slices.Concat(doc.List("error", "@Message.ExtendedInfo"), doc.List("@Message.ExtendedInfo"), doc.List("Messages"))
}

func firstRaw(doc resource.Object, key, otherwise string) string {
	if text := doc.Raw(key); text != "" {
		return text
	}
	return doc.Raw(otherwise)
}
