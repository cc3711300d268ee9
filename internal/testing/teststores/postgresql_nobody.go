package teststores

import (
	"bytes"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// copyInstallation leaves out the manuals, locales and other data that the server never reads.
const copyInstallation = `mkdir bin lib share
cp "$1"/bin/initdb "$1"/bin/postgres bin
cp -RP "$1"/lib/*.so* lib
cp -R "$1"/share/*.bki "$1"/share/*.sample "$1"/share/*.sql "$1"/share/*.txt share
cp -R "$1"/share/extension "$1"/share/timezonesets "$1"/share/tsearch_data share
chown -hR "$2" .`

// chownToNobody gives dir to the user nobody, since PostgreSQL refuses to run as root.
// The installation is copied into it, as the checkout may be in a folder that only root can enter.
func chownToNobody(prefix, dir string) (*syscall.Credential, error) {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var account syscall.Credential
	owner := nobody.Uid + ":" + nobody.Gid
	if _, err := fmt.Sscanf(owner, "%d:%d", &account.Uid, &account.Gid); err != nil {
		return nil, err
	}
	if err := runIn(dir, nil, "sh", "-ec", copyInstallation, "sh", prefix, owner); err != nil {
		return nil, err
	}
	return &account, relocate(prefix, dir)
}

// relocate points the copied programs at dir. Conda writes the installation's path into them,
// so that path is overwritten with dir, padded with slashes to the same length.
func relocate(prefix, dir string) error {
	settings, err := os.ReadFile(filepath.Join(prefix, "lib", "pkgconfig", "libpq.pc")) //nolint:gosec // our own installation
	if err != nil {
		return err
	}
	builtIn := regexp.MustCompile(`(?m)^prefix=(.*)$`).FindSubmatch(settings)
	if builtIn == nil || len(builtIn[1]) < len(dir) {
		return fmt.Errorf("cannot point the programs in %s at %s; run the tests as a user other than root", prefix, dir)
	}
	padded := []byte(dir + strings.Repeat("/", len(builtIn[1])-len(dir)))
	for _, name := range []string{"initdb", "postgres"} {
		path := filepath.Join(dir, "bin", name)
		program, err := os.ReadFile(path) //nolint:gosec // the test's own folder
		if err != nil {
			return err
		}
		// A child that another test starts meanwhile would inherit the open file, and keep it from being run.
		syscall.ForkLock.RLock()
		err = os.WriteFile(path, bytes.ReplaceAll(program, builtIn[1], padded), 0o700) //nolint:gosec // a program
		syscall.ForkLock.RUnlock()
		if err != nil {
			return err
		}
	}
	return nil
}
