package bmcsim

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	callTries = 5
	callPause = time.Second
)

var phoneHomeURL = regexp.MustCompile(`(https?://[^\s"'<>\\?&=,;]+/phone-home)(?:$|[^\w/.%-])`)

// Call is one try of an operating system to phone home.
type Call struct {
	Time time.Time
	URL  string
	// Status is 0 if there was no reply. Err is nil only for a 2xx.
	Status int
	Err    error
}

// Calls returns every try to phone home that has ended, oldest first.
func (b *BMC) Calls() []Call { return slices.Clone(b.snapshot().calls) }

// phoneHome is the call that a new installation makes once.
type phoneHome struct {
	url  string
	form url.Values
}

// findCall returns the call that a seed or an image asks for, or nil. It stands in for cloud-init's
// phone_home module, and then for any script that has the URL in it.
func findCall(seed Seed, image string, script []byte) *phoneHome {
	var meta struct {
		ID       string `yaml:"instance-id"`
		Hostname string `yaml:"local-hostname"`
	}
	_ = yaml.Unmarshal([]byte(seed.Files["meta-data"]), &meta) // The call is made without them too.
	files := maps.Clone(seed.Files)
	configured := configuredURL(files["user-data"])
	if configured != "" {
		delete(files, "vendor-data") // User data overrides it.
	} else {
		configured = configuredURL(files["vendor-data"])
	}
	candidates := []string{strings.ReplaceAll(configured, "$INSTANCE_ID", meta.ID)}

	var texts []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		texts = append(texts, files[name])
	}
	_, query, _ := strings.Cut(image, "?")
	if decoded, err := url.QueryUnescape(query); err == nil {
		query = decoded
	}
	for _, text := range append(texts, query, string(script)) {
		for _, match := range phoneHomeURL.FindAllStringSubmatch(text, -1) {
			candidates = append(candidates, match[1])
		}
	}
	if i := slices.IndexFunc(candidates, fetchable); i >= 0 {
		return &phoneHome{candidates[i], url.Values{"instance_id": {meta.ID}, "hostname": {meta.Hostname}}}
	}
	return nil
}

// configuredURL returns phone_home.url of a cloud-config file, or "".
func configuredURL(text string) string {
	var config struct {
		PhoneHome struct{ URL string } `yaml:"phone_home"`
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "#cloud-config") || yaml.Unmarshal([]byte(text), &config) != nil {
		return ""
	}
	return config.PhoneHome.URL
}

// phoneHome makes the call. If power is cut first, the next boot from disk makes it.
func (u *startup) phoneHome(ctx context.Context, call *phoneHome) {
	b := u.bmc
	client := newFetcher(Faults{}) // The faults of virtual media are not those of the host's network.
	defer client.CloseIdleConnections()
	for try := 1; ctx.Err() == nil && !b.Faults().NeverPhonesHome; try++ {
		made := call.post(ctx, client)
		over := made.Err == nil || try == callTries && ctx.Err() == nil
		b.mu.Lock()
		b.record.calls = append(b.record.calls, made)
		if over && u.pendingCall == call {
			u.pendingCall = nil
		}
		if made.Err == nil {
			u.report("phoned home")
		} else {
			u.report("could not phone home: %v", made.Err)
		}
		b.unlock()
		if over {
			return
		}
		sleep(ctx, callPause)
	}
}

func (p *phoneHome) post(ctx context.Context, client fetcher) Call {
	call := Call{Time: time.Now(), URL: p.url}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := client.send(ctx, http.MethodPost, p.url, header, strings.NewReader(p.form.Encode()))
	if err != nil {
		call.Err = err
		return call
	}
	defer response.Body.Close()
	if call.Status = response.StatusCode; call.Status/100 != 2 {
		call.Err = fmt.Errorf("the server answered POST with %d", call.Status)
	}
	return call
}
