package bmcsim

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
)

const (
	maxRequestBytes = 1 << 20
	loginPage       = `<!DOCTYPE html><html><head><title>Log in</title></head><body><form method="post" action="/login"><input name="user"><input name="password" type="password"></form></body></html>`
)

type request struct {
	*http.Request
	path    string // As it was sent, escapes included, less a trailing slash.
	body    []byte
	json    object // Nil unless the body is a JSON object.
	upload  *firmwareReader
	applied bool
}

func (r *request) isRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (r *request) isWrite() bool { return !r.isRead() && !isSessionPath(r.path) }

func (r *request) checkJSON() *reply {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return errorReply(http.StatusUnsupportedMediaType, "HeaderInvalid", "The header %s must be application/json.", "Content-Type")
	}
	if r.json == nil {
		return errorReply(http.StatusBadRequest, "MalformedJSON", "The request body is not a JSON object.")
	}
	return nil
}

// handle returns the reply to a request, not yet sent.
func (b *BMC) handle(w http.ResponseWriter, httpRequest *http.Request) *reply {
	r := &request{Request: httpRequest, path: trimSlash(httpRequest.URL.EscapedPath())}
	var err error
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") {
		err = r.readUpload()
	} else {
		r.body, err = io.ReadAll(http.MaxBytesReader(w, httpRequest.Body, maxRequestBytes))
	}
	if err != nil {
		return errorReply(http.StatusRequestEntityTooLarge, "PayloadTooLarge", "The request body is cut short or over 1 MiB.")
	}
	if len(r.body) > 0 {
		_ = json.Unmarshal(r.body, &r.json) // checkJSON refuses it, once the sender is known.
	}
	return b.process(r)
}

// process is the time that a request is in flight. That ends before the reply
// is sent, or a client's next request could be counted beside it.
func (b *BMC) process(r *request) *reply {
	defer b.inFlight.enter()()

	b.mu.Lock()
	latency := b.latency
	b.unlock()
	// A slow BMC carries out a request even if its sender has given up.
	time.Sleep(latency)

	answer := b.answerAndRecord(r)
	if answer.hangUntil != nil {
		select {
		case <-answer.hangUntil:
		case <-r.Context().Done():
		}
	}
	return answer
}

func (b *BMC) answerAndRecord(r *request) *reply {
	b.mu.Lock()
	defer b.unlock()
	now := time.Now()
	var write Write
	if r.isWrite() {
		write = b.describeWrite(r, now)
	}
	answer := b.applyReplyFaults(r, b.answer(r))
	b.record.addRequest(Request{Time: now, Method: r.Method, Path: r.path, Query: r.URL.RawQuery, Status: answer.status})
	if r.isWrite() {
		write.Status, write.Applied = answer.status, r.applied
		b.recordWrite(write)
	}
	return answer
}

func (b *BMC) answer(r *request) *reply {
	if answer := b.applyRequestFaults(r); answer != nil {
		return answer
	}
	if r.Method == http.MethodPost && r.path == b.sessionsPath() {
		return b.logIn(r)
	}
	public := r.isRead() && (r.path == "/redfish" || r.path == rootPath) && r.URL.RawQuery == ""
	if !public && !b.authenticate(r) {
		return b.unauthorized()
	}
	if !public {
		if answer := b.applyLoginFaults(r); answer != nil {
			return answer
		}
	}
	if answer := b.applyMediaFaults(r); answer != nil {
		return answer
	}
	switch {
	case r.isRead():
		return b.read(r)
	case r.isWrite():
		return b.write(r)
	}
	return b.logOut(r)
}

// SetStarting makes the next requests get 404, as from a web server that is up before Redfish is.
func (b *BMC) SetStarting(requests int) {
	b.mu.Lock()
	defer b.unlock()
	b.starting = requests
}

// applyRequestFaults answers for the faults that stop a request before Redfish sees it.
func (b *BMC) applyRequestFaults(r *request) *reply {
	faults := &b.faults
	switch {
	case faults.Dead, b.closed, time.Now().Before(b.downUntil):
		return &reply{}
	case faults.Hangs:
		return &reply{hangUntil: b.hangEnded}
	case consumeFault(&faults.DropConnections):
		return &reply{}
	case consumeFault(&faults.Busy), r.isWrite() && consumeFault(&faults.BusyWrites):
		return b.unavailable()
	case consumeFault(&b.starting):
		return errorReply(http.StatusNotFound, "ResourceMissingAtURI", "The resource at the URI %s was not found.", r.path)
	case faults.HTMLLoginPage:
		return &reply{status: http.StatusOK, html: loginPage}
	case (faults.Redirects || faults.Redirects308) && strings.HasPrefix(r.path, rootPath) && !strings.HasSuffix(r.URL.Path, "/"):
		answer, location := &reply{status: http.StatusMovedPermanently}, r.path+"/"
		if faults.Redirects308 {
			answer.status = http.StatusPermanentRedirect
		}
		if r.URL.RawQuery != "" {
			location += "?" + r.URL.RawQuery
		}
		return answer.set("Location", location)
	}
	return nil
}
