package redfish

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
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
