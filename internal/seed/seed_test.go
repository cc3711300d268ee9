package seed_test

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/seed"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/programs"
)

const callURL = "http://192.0.2.5:8443/token/phone-home"

func server(metadata map[string]string) *store.Server {
	s := &store.Server{Name: "n1", Binding: &store.Binding{Index: 7}}
	s.Declared.Host, s.Declared.Labels, s.Declared.Metadata = "n1.example.com", map[string]string{"example.com/rack": "r1"}, metadata
	s.Facts.Hardware.SerialNumber = new("SN1")
	return s
}

func withUserData(text string) *store.Seed { return &store.Seed{UserData: &text} }

// read builds a seed, and unpacks it with mtools, which shares no code with the FAT library.
func read(t *testing.T, given *store.Seed, values seed.Values) (label string, files map[string]string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(seed.Check(given, "", values.PhoneHomeURL != ""))
	template := seed.NewTemplate(given, "")
	if why := template.Unfit(values.Server); why != nil {
		t.Fatal(why)
	}
	volume, err := template.Build(values)
	must(err)
	data, err := io.ReadAll(io.NewSectionReader(volume, 0, volume.Size()))
	must(err)
	image, folder := filepath.Join(t.TempDir(), "seed.img"), t.TempDir()
	must(os.WriteFile(image, data, 0o600))
	mtools := func(command string, args ...string) string {
		output, err := exec.CommandContext(t.Context(), programs.Find(t, "mtools"), append([]string{"-c", command, "-i", image}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
		return string(output)
	}
	mtools("mcopy", "-s", "::", folder)
	files = map[string]string{}
	must(fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(folder, name))
			files[name] = string(data)
		}
		return err
	}))
	return strings.TrimSpace(strings.TrimPrefix(mtools("mlabel", "-s", "::"), " Volume label is")), files
}

func TestBuild_GeneratesNoCloudFiles(t *testing.T) {
	t.Parallel()
	s := server(map[string]string{
		"mac": "02-00-5E-10-00-01", "ip_address": "192.0.2.11", "netmask": "255.255.255.0", "gateway": "192.0.2.1", "nameservers": "192.0.2.53|192.0.2.54", "vlan_id": "100",
	})
	label, files := read(t, withUserData("#cloud-config\n"), seed.Values{Server: s, PhoneHomeURL: callURL})
	const network = `config:
- mac_address: 02:00:5e:10:00:01
  name: net0
  type: physical
- name: net0.100
  subnets:
  - address: 192.0.2.11/24
    dns_nameservers:
    - 192.0.2.53
    - 192.0.2.54
    gateway: 192.0.2.1
    type: static
  type: vlan
  vlan_id: 100
  vlan_link: net0
- address:
  - 192.0.2.53
  - 192.0.2.54
  type: nameserver
version: 1
`
	if label != "cidata" || len(files) != 4 || files["network-config"] != network || !strings.HasSuffix(files["meta-data"], "\nlocal-hostname: n1\n") ||
		!strings.HasPrefix(files["vendor-data"], "#cloud-config\nphone_home:") || !strings.Contains(files["vendor-data"], "url: "+callURL) {
		t.Errorf("got the label %q and the files %v", label, files)
	}
}

// cloud-init reads YAML 1.1, in which such a MAC is a number in base 60, and such a name a number or a boolean.
func TestBuild_QuotesWhatYAMLWouldMisread(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"no", "0123", "1e3"} {
		s := server(map[string]string{"mac": "52:54:00:12:34:56", "ip_address": "2001:db8::11/64"})
		s.Name = name
		_, files := read(t, withUserData(""), seed.Values{Server: s})
		if !strings.Contains(files["meta-data"], `local-hostname: "`+name+`"`) || !strings.Contains(files["network-config"], `"52:54:00:12:34:56"`) {
			t.Errorf("got the files %v", files)
		}
	}
}

func TestBuild_FillsInPlaceholdersAndNothingElse(t *testing.T) {
	t.Parallel()
	given := &store.Seed{UserData: new("## template: jinja\n{{baremetal.name}} {{ baremetal.index }} {{baremetal.host}} {{baremetal.serial_number}} " +
		"{{baremetal.labels.example.com/rack}} {{baremetal.metadata.note}} {{baremetal.phone_home_url}} {{ v1.region }} {name} $1"), Files: map[string]string{"meta-data": "mine"}}
	_, files := read(t, given, seed.Values{Server: server(map[string]string{"note": "$0 {{baremetal.name}}"}), PhoneHomeURL: callURL})
	want := map[string]string{"meta-data": "mine", "user-data": "## template: jinja\nn1 7 n1.example.com SN1 r1 $0 {{baremetal.name}} " + callURL + " {{ v1.region }} {name} $1"}
	if !maps.Equal(files, want) {
		t.Errorf("got %q, want %q", files, want)
	}
}

func TestBuild_TakesFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	given := withUserData("\ufeff#cloud-config\r\nhostname: a\r\n")
	given.Files = map[string]string{"combustion/script": "\ufeff#!/bin/sh\r\ntrue\r\n", "Autounattend.xml": "\ufeff<a>\r\n"}
	_, files := read(t, given, seed.Values{Server: server(nil)})
	if files["user-data"] != "#cloud-config\nhostname: a\n" || files["combustion/script"] != "#!/bin/sh\ntrue\n" || files["Autounattend.xml"] != "\ufeff<a>\r\n" {
		t.Errorf("got %q", files)
	}
}

func TestBuild_HoldsAnyFilesWithinTheLimits(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 17, 64} {
		for _, total := range []int{0, 1000, 1120 << 10, 1121 << 10, seed.MaxBytes} {
			given := &store.Seed{Label: "OEMDRV", Files: map[string]string{}}
			for i := range count {
				name := fmt.Sprintf("%sA-long.Name-%s%d.cfg", strings.Repeat(fmt.Sprint("folder", random.IntN(3), "/"), random.IntN(3)), strings.Repeat("x", random.IntN(40)), i)
				given.Files[name] = strings.Repeat(string(rune('0'+i)), total/count)
			}
			if label, files := read(t, given, seed.Values{Server: server(nil)}); label != "OEMDRV" || !maps.Equal(files, given.Files) {
				t.Errorf("%d files of %d bytes in all came back as %d others, under the label %q", count, total, len(files), label)
			}
		}
	}
}

func TestCheck_NamesTheMistakeAndNotTheContents(t *testing.T) {
	t.Parallel()
	files := func(label string, names ...string) *store.Seed {
		s := &store.Seed{Label: label, Files: map[string]string{}}
		for _, name := range names {
			s.Files[name] = "secret"
		}
		return s
	}
	for _, c := range []struct {
		seed      *store.Seed
		phoneHome bool
		want      string
	}{
		{withUserData("secret {{Baremetal.name}}"), false, `no placeholder "Baremetal.name"`},
		{withUserData("users: [secret]"), false, "first line is not #cloud-config"},
		{withUserData(strings.Repeat("secret", 1<<20)), false, "the limit is 4 MiB"},
		{withUserData("secret {{baremetal.phone_home_url}}"), false, "needs `phone_home"},
		{withUserData("#cloud-config\nphone_home: secret"), true, "a phone_home of its own"},
		{withUserData("#cloud-config\nautoinstall: secret"), true, "before it has installed"},
		// What yamlencode, jsonencode and the data source cloudinit_config make.
		{withUserData("\"users\":\n- \"secret\"\n"), false, "first line is not #cloud-config"},
		{withUserData(`{"hostname":"{{baremetal.name}}","users":["secret"]}`), false, "first line is not #cloud-config"},
		{withUserData("#cloud-config\n\"autoinstall\":\n  \"version\": \"secret\"\n"), true, "before it has installed"},
		{withUserData("#cloud-config\n" + `{"fqdn":"a","phone_home":{"url":"secret"}}`), true, "a phone_home of its own"},
		{withUserData("H4sIAAAAAAAA/1JOzskvTdFNzs9Ly0znAgQAAP//BVazCg4AAAA="), false, "base64"},
		{withUserData("I2Nsb3VkLWNvbmZpZwo=\n"), false, "base64"},
		{withUserData("  #cloud-config\n  hostname: {{baremetal.name}}\n  autoinstall: secret\n"), true, "before it has installed"},
		{withUserData("# cloud-config\npassword: secret\n"), false, "first line is not #cloud-config"},
		{withUserData("#cloud-config\nvendor_data: { enabled: false }\n"), true, "turns vendor data off"},
		{files("OEMDRV", "ks.cfg"), true, "nothing would call"},
		{files("", "ks.cfg"), false, "needs a `label`"},
		{files("MORE-THAN-ELEVEN", "ks.cfg"), false, "at most 11"},
		{files("OEMDRV", "../ks.cfg"), false, "cannot be the name"},
		{files("OEMDRV", "/ks.cfg"), false, "cannot be the name"},
		{files("OEMDRV", "ks.cfg", "KS.CFG"), false, "ignores letter case"},
		{files("OEMDRV", "a", "a/b"), false, "does not fit a FAT volume"},
	} {
		if err := seed.Check(c.seed, "", c.phoneHome); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestCheck_TakesWhatOnlyResemblesAMistake(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"",
		"version: v1alpha1\nmachine:\n  users: []\n",
		`{"ignition":{"version":"3.4.0"},"passwd":{"users":[]}}`,
		"#cloud-config\nwrite_files:\n  - content: |\n      autoinstall: {}\nvendor_data: { enabled: true }\n",
		"#!/bin/sh\ncat >/etc/notes <<EOF\nphone_home: no\nEOF\n",
	} {
		if err := seed.Check(withUserData(text), "", true); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestBadYAML_NamesOnlyTheLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"#cloud-config\nhostname: a\npassword: se: cret\n":                  "line 3",
		"#cloud-config\r\nusers:\r\n\t- secret\r\n":                         "line 3",
		"#cloud-config\nfqdn: {{baremetal.name}}.example.com\n":             "",
		"## template: jinja\n#cloud-config\nfqdn: {{ v1.hostname }}.a: b\n": "",
	} {
		if got := seed.BadYAML(withUserData(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestUnfit_NamesTheBadValue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ key, value, want string }{
		{"ip_address", "192.0.2.300", "not an IP address"},
		{"netmask", "255.0.255.0", "netmask"},
		{"netmask", "", "netmask"},
		{"gateway", "2001:db8::1", "gateway"},
		{"nameservers", "dns.example.com", "nameservers"},
		{"vlan_id", "4095", "vlan_id"},
		{"mac", "", "mac"},
		{"note", "a\u2028b", "control character"},
	} {
		metadata := map[string]string{"mac": "02:00:5e:10:00:01", "ip_address": "192.0.2.11", "netmask": "24", "note": "", c.key: c.value}
		if why := seed.NewTemplate(withUserData("{{baremetal.metadata.note}}"), "").Unfit(server(metadata)); why == nil || !strings.Contains(why.Has, c.want) {
			t.Errorf("with %s = %q, got %v, want %q", c.key, c.value, why, c.want)
		}
	}
}
