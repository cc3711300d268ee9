package bmcsim_test

import (
	"maps"
	"net/http"
	"net/url"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/bmcsim/simtest"
)

func cloudConfig(url string) string { return "#cloud-config\nphone_home:\n  url: " + url + "\n" }

// mountInstaller inserts a CD, and a seed that phones home.
func (c client) mountInstaller(files *fileServer) {
	c.t.Helper()
	c.SetMedia(cdSlot, files.add("/os.iso", randomImage(10)))
	c.mountSeed(files, map[string]string{"vendor-data": cloudConfig(files.URL + "/called")})
}

func (c client) awaitCalls(n int) []bmcsim.Call {
	c.t.Helper()
	c.eventually("a call", func() bool { return len(c.Calls()) >= n })
	return c.Calls()
}

// settledCalls closes the fleet, which waits for its machines, so that no call can still come.
func settledCalls(c client, fleet *bmcsim.Fleet) (urls []string) {
	c.t.Helper()
	c.equal(fleet.Close(), nil)
	for _, call := range c.Calls() {
		urls = append(urls, call.URL)
	}
	return urls
}

func init() {
	maps.Copy(symptoms, map[string]func(client){
		"never-phones-home": func(c client) {
			files := serveFiles(c.t)
			c.mountInstaller(files)
			c.bootUp("Cd")
			c.equal(c.Seed().Label, "cidata")
			// A later installation's call is the first.
			c.SetPower(bmcsim.Off)
			c.SetFaults(bmcsim.Faults{})
			c.mountSeed(files, map[string]string{"user-data": cloudConfig(files.URL + "/later")})
			c.bootUp("Cd")
			c.equal(c.awaitCalls(1)[0].URL, files.URL+"/later")
		},
	})
}

func TestPhoneHome_FindsItsURL(t *testing.T) {
	t.Parallel()
	files := serveFiles(t)
	home, other := files.URL+"/abc/phone-home", files.URL+"/other/phone-home"
	for name, test := range map[string]struct {
		seed        map[string]string
		image, want string
	}{
		"vendor-data":            {seed: map[string]string{"vendor-data": cloudConfig(files.URL + "/v"), "a": other}, want: files.URL + "/v"},
		"vendor-data as JSON":    {seed: map[string]string{"vendor-data": "#cloud-config\n" + `{"phone_home":{"url":"` + files.URL + `/v"}}`}, want: files.URL + "/v"},
		"user-data comes first":  {seed: map[string]string{"vendor-data": cloudConfig(other), "user-data": cloudConfig(files.URL + "/u")}, want: files.URL + "/u"},
		"an instance ID":         {seed: map[string]string{"meta-data": "instance-id: i-1", "user-data": cloudConfig(files.URL + "/$INSTANCE_ID")}, want: files.URL + "/i-1"},
		"a script":               {seed: map[string]string{"ks.cfg": "curl " + other + "-not\ncurl '" + home + "'\n"}, want: home},
		"the image's query":      {image: iso + "?name=a&done=" + url.QueryEscape(home) + "&b=c", want: home},
		"an unescaped query":     {image: iso + "?done=" + home, want: home},
		"a small image":          {image: files.add("/boot.ipxe", []byte("#!ipxe\nkernel k done="+home+" quiet\n")), want: home},
		"not a large image":      {image: files.add("/os.efi", append([]byte(home+"\n"), randomImage(64<<10)...))},
		"not without the header": {seed: map[string]string{"user-data": "phone_home: {url: " + files.URL + "/u}"}},
		"not overridden":         {seed: map[string]string{"vendor-data": cloudConfig(home), "user-data": cloudConfig("http://home.invalid/phone-home")}},
	} {
		t.Run(name, func(t *testing.T) {
			fleet := simtest.Start(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
			c := add(t, fleet, bmcsim.Machine{})
			if test.seed != nil {
				c.mountSeed(files, test.seed)
			}
			c.SetHTTPBootURI(test.image)
			c.bootUp("UefiHttp")
			var want []string
			if test.want != "" {
				want = []string{test.want}
				c.equal(c.awaitCalls(1)[0].Err, nil)
			}
			c.equal(settledCalls(c, fleet), want)
		})
	}
}

func TestPhoneHome_TriesAgainAndThenNeverCallsAgain(t *testing.T) {
	t.Parallel()
	files, fleet := serveFiles(t), simtest.Start(t, bmcsim.Options{OS: bmcsim.OSOwnPort})
	c := add(t, fleet, bmcsim.Machine{})
	home := files.handle("/called", func(w http.ResponseWriter, _ *http.Request) {
		files.handle("/called", nil)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	c.mountSeed(files, map[string]string{"meta-data": "instance-id: i-1\nlocal-hostname: web-1\n", "user-data": cloudConfig(home)})
	c.bootUp("Pxe")
	calls := c.awaitCalls(2)
	c.wantError(calls[0].Err, "503")
	c.equal([]any{calls[1].Status, files.seen()[2]}, []any{200, "POST /called hostname=web-1&instance_id=i-1"})
	c.bootUp("Hdd")
	c.equal(settledCalls(c, fleet), []string{home, home})
}

func TestPhoneHome_ComesFromTheDiskAfterAnInstallerPowersOff(t *testing.T) {
	t.Parallel()
	files := serveFiles(t)
	c := start(t, bmcsim.Options{OS: bmcsim.OSOwnPort, InstallerPowersOff: true}, bmcsim.Machine{})
	c.mountInstaller(files)
	c.powerOnFrom("Cd")
	c.eventually("the power-off", func() bool { return c.Power() == bmcsim.Off })
	c.equal([]any{c.Seed().Label, len(c.Calls()), len(c.Writes())}, []any{"cidata", 0, 0})
	c.SetMedia(cdSlot, "")
	c.SetMedia(seedSlot, "")
	c.bootUp("Hdd")
	c.equal([]any{c.awaitCalls(1)[0].Status, c.Power()}, []any{200, bmcsim.On})
	c.equal(simtest.Boots(c.BMC), []string{"Cd", bmcsim.Disk})
}
