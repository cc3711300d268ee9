package sqlstore

import (
	"io"
	"log"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestPostgreSQL_PermanentFailuresNameTheNextStepAndNoPassword(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	password, _ := d.url.User.Password()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	fill := strings.NewReplacer("HOST", d.url.Host, "DB", d.name, "PASSWORD", password, "UNTRUSTED", untrusted.Listener.Addr().String())
	for location, want := range map[string]string{
		"postgres://fleet:hunter2@HOST/DB":                                                "password was refused",
		"postgres://fleet:a#hunter2:$=&@HOST/DB":                                          "password was refused",
		"postgres://HOST/DB?user=fleet&password=hunter2":                                  "password was refused",
		"postgres://fleet:PASSWORD@HOST/missing":                                          "CREATE DATABASE",
		"postgres://fleet:PASSWORD@HOST/DB?sslmode=require":                               "TLS failed",
		"postgres://fleet:hunter2@UNTRUSTED/DB?sslmode=verify-full&sslnegotiation=direct": "TLS failed",
	} {
		s := openPostgreSQL(t, fill.Replace(location))
		for _, err := range []error{listAll(t.Context(), s), put(t.Context(), s, "n1")} {
			wantPermanentError(t, err, want)
			if err != nil && (strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), password)) {
				t.Errorf("%s: the password is in %v", location, err)
			}
		}
	}
}

func TestPostgreSQL_TakesAnyPasswordThatIsEncoded(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	const password = `p@ss/w:rd?#%&= +é[]"`
	role := d.name + "_user"
	d.run(`CREATE ROLE ` + role + ` LOGIN PASSWORD '` + password + `'`)
	encoded := strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
	hostAndDatabase := d.url.Host + "/" + d.name
	for _, location := range []string{role + ":" + encoded + "@" + hostAndDatabase, role + "@" + hostAndDatabase + "?password=" + encoded} {
		s := openPostgreSQL(t, "postgres://"+location)
		must(t, listAll(t.Context(), s))
		if want := "postgres://" + role + "@" + hostAndDatabase; s.String() != want {
			t.Errorf("the store is %s, want %s", s, want)
		}
	}
}

func TestPostgreSQL_RefusesUnclearURLsWithoutEchoingThem(t *testing.T) {
	t.Parallel()
	for location, want := range map[string]string{
		"postgres:u:hunter2@db/fleet":                            "does not start",
		"postgres://u:a@hunter2@db/fleet":                        "where the password ends",
		"postgres://u:12/hunter2@db/fleet":                       "where the password ends",
		"postgres://u:hunter2?x@db/fleet":                        "where the password ends",
		"postgres://db:5432?password=a@hunter2":                  "where the password ends",
		"postgres://u:hunter2%@db/fleet":                         "%25",
		"postgres://u:a hunter2@db/fleet":                        "space",
		"postgres://u:hunter2/fleet":                             "no @ after the password",
		"postgres://u:hunter2%40db:5432/fleet":                   "no @ after the password",
		"postgres://u:hunter2@[::1/fleet":                        "port",
		"postgres://u%3Ahunter2@db/fleet":                        "inside the name",
		"postgres://u%3Ahunter2%40db/fleet":                      "inside the name",
		"postgres://db/fleet&password=hunter2":                   "inside the name",
		"postgres://db/fleet?password=a&hunter2":                 "NAME=VALUE",
		"postgres://db/fleet?password=a&hunter2=b":               "NAME=VALUE",
		"postgres://db/fleet?Password=hunter2":                   "NAME=VALUE",
		"postgres://db/fleet?sslmode=require?password=hunter2":   "NAME=VALUE",
		"postgres://u:hunter2@db:99999/fleet":                    "invalid port",
		"postgres://db/fleet?password=hunter2&sslmode=sometimes": "sslmode is invalid",
	} {
		if _, err := NewPostgreSQL(location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v, want %q and no password", location, err, want)
		}
	}
}
