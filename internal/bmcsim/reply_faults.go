package bmcsim

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	hugeReplyMiB      = 4096
	nestingDepth      = 100_000
	dripPause         = 20 * time.Millisecond
	controlCharacters = "\x1b\x00\a\u009b\u202e"
)

var (
	wordKeys = []string{"Name", "Manufacturer", "Model", "SerialNumber", "BiosVersion", "FirmwareVersion", "Message"}

	blankMiB  = sync.OnceValue(func() []byte { return bytes.Repeat([]byte(" "), 1<<20) })
	zippedMiB = sync.OnceValue(func() []byte {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write(blankMiB())
		_ = w.Close()
		return zipped.Bytes()
	})
)

// applyReplyFaults applies the faults that make a good reply a bad one.
func (b *BMC) applyReplyFaults(r *request, answer *reply) *reply {
	faults := &b.faults
	if faults.ControlCharacters && answer.body != nil {
		answer.body = rewriteTexts(answer.body, func(key, value string) string {
			if slices.Contains(wordKeys, key) {
				return controlCharacters + value + "\r\n"
			}
			return value
		})
	}
	if details := list(answer.body, "error", "@Message.ExtendedInfo"); len(details) > 0 && answer.status >= http.StatusBadRequest {
		switch explanation := text(details[0], "Message"); {
		case faults.PlainTextErrors:
			answer.plain = explanation
		case faults.ErrorsInMessageOnly:
			answer.body = with(errorBody(object{"MessageId": "Base.1.0.GeneralError"}), explanation, "error", "message")
		}
	}
	if answer = b.applyOriginFaults(r, answer); !r.isRead() || answer.status != http.StatusOK || answer.body == nil {
		return answer
	}
	answer.body = b.withQuirks(r, answer.body)
	if faults.EndlessPaging && answer.body["Members"] != nil {
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		answer.body = with(answer.body, r.path+"?page="+strconv.Itoa(page+1), "Members@odata.nextLink")
	}
	switch {
	case consumeFault(&faults.TruncatedJSON):
		answer.stream = func(w io.Writer, data []byte) { _, _ = w.Write(data[:len(data)/2]) }
	case faults.DeepNesting:
		answer.stream = func(w io.Writer, _ []byte) {
			_, _ = io.WriteString(w, `{"Oem":`+strings.Repeat("[", nestingDepth)+strings.Repeat("]", nestingDepth)+"}")
		}
	case faults.HugeReplies:
		answer.stream = func(w io.Writer, _ []byte) { writeRepeatedly(w, blankMiB()) }
	case faults.GzipBomb:
		answer.set("Content-Encoding", "gzip").stream = func(w io.Writer, _ []byte) { writeRepeatedly(w, zippedMiB()) }
	case faults.SlowDrip:
		answer.stream = writeSlowly
	}
	return answer
}

func writeRepeatedly(w io.Writer, chunk []byte) {
	for range hugeReplyMiB {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

// writeSlowly ends only when the connection does.
func writeSlowly(w io.Writer, _ []byte) {
	for {
		if _, err := io.WriteString(w, " "); err != nil {
			return
		}
		w.(http.Flusher).Flush()
		time.Sleep(dripPause)
	}
}

func rewriteTexts(body object, change func(key, value string) string) object {
	return rewrite(body, "", func(key string, value any) any {
		if s, ok := value.(string); ok {
			return change(key, s)
		}
		return value
	}).(object)
}
