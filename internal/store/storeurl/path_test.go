package storeurl

import "testing"

func TestNativePath_DropsTheSlashBeforeAWindowsDrive(t *testing.T) {
	for _, test := range []struct{ goos, path, want string }{
		{"windows", "/C:/data/fleet.db", "C:/data/fleet.db"},
		{"windows", `/d:\data\fleet.db`, `d:\data\fleet.db`},
		{"windows", `C:\data\fleet.db`, `C:\data\fleet.db`},
		{"windows", "/data/fleet.db", "/data/fleet.db"},
		{"linux", "/C:/data/fleet.db", "/C:/data/fleet.db"},
	} {
		if got := nativePath(test.goos, test.path); got != test.want {
			t.Errorf("on %s, %s is the file %s, want %s", test.goos, test.path, got, test.want)
		}
	}
}
