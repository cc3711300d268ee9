package bmcsim

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
)

// reply is an answer that is ready to send. Status 0 drops the connection instead.
type reply struct {
	status int
	header http.Header
	body   object
	html   string
	plain  string
	// deferred marks a refusal that a BMC with tasks gives at the end of one.
	deferred bool
	// stream, if set, is given the body to send in its own way.
	stream func(w io.Writer, data []byte)
	// hangUntil holds the request open until it is closed.
	hangUntil <-chan struct{}
}

func (r *reply) set(name, value string) *reply {
	if r.header == nil {
		r.header = http.Header{}
	}
	r.header.Set(name, value)
	return r
}

func message(id, severity, format string, args ...any) object {
	return object{
		"@odata.type": "#Message.v1_1_1.Message",
		"MessageId":   "Base.1.16." + id,
		"Message":     fmt.Sprintf(format, args...),
		"MessageArgs": append([]any{}, args...),
		"Severity":    severity,
	}
}

// errorBody has the detail in the extended information only, where real BMCs put it.
func errorBody(detail object) object {
	return object{"error": object{
		"code":                  "Base.1.16.GeneralError",
		"message":               "See ExtendedInfo for more information.",
		"@Message.ExtendedInfo": []any{detail},
	}}
}

// errorReply returns a Redfish error. Its args must be strings.
func errorReply(status int, id, format string, args ...any) *reply {
	return &reply{status: status, body: errorBody(message(id, "Critical", format, args...))}
}

func notFound(path string) *reply {
	return errorReply(http.StatusNotFound, "ResourceMissingAtURI", "There is no resource at %s.", path)
}

func notAllowed(r *request, allow string) *reply {
	return errorReply(http.StatusMethodNotAllowed, "OperationNotAllowed", "%s is not allowed on %s.", r.Method, r.path).set("Allow", allow)
}

func (b *BMC) unavailable() *reply {
	seconds := strconv.Itoa(max(b.faults.RetryAfter, 1))
	return errorReply(http.StatusServiceUnavailable, "ServiceTemporarilyUnavailable", "The service is busy. Retry in %s seconds.", seconds).set("Retry-After", seconds)
}

func (r *reply) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.Header().Set("OData-Version", "4.0")
	var data []byte
	switch {
	case r.html != "":
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		data = []byte(r.html)
	case r.plain != "":
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		data = []byte(r.plain)
	case r.body != nil:
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		var err error
		if data, err = json.Marshal(r.body); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.WriteHeader(r.status)
	if r.stream != nil {
		r.stream(w, data)
		return
	}
	_, _ = w.Write(data) //nolint:gosec // No browser reads it.
}
