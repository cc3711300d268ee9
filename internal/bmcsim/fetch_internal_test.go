package bmcsim

import "testing"

func TestFetchable_OnlyHTTPOnLoopback(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]bool{
		"http://127.0.0.1:8080/a.iso":      true,
		"https://127.3.2.1/a.iso":          true,
		"https://[::1]:8443/a.iso":         true,
		"http://LocalHost:8080/a.iso":      true,
		"http://127.0.0.1:1/a.iso":         false,
		"nfs://127.0.0.1/a.iso":            false,
		"http://192.0.2.1/a.iso":           false,
		"http://0.0.0.0:8080/a.iso":        false,
		"http://:8080/a.iso":               false,
		"http://127.0.0.1.example/a.iso":   false,
		"http://127.0.0.1@a.example/a.iso": false,
		"http://[::1/a.iso":                false,
		"":                                 false,
	} {
		if got := fetchable(url); got != want {
			t.Errorf("fetchable(%q) = %t", url, got)
		}
	}
}
