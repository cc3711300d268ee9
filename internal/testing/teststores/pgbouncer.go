package teststores

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// PgBouncer starts the real pooler, which lets in the owner of the databases that PostgreSQL returns.
// The databases and the settings are lines for those two sections of pgbouncer.ini.
func PgBouncer(t testing.TB, databases []string, settings ...string) Endpoint {
	t.Helper()
	// The checkout may be closed to the account that it runs as, so the link is followed first.
	program, err := filepath.EvalSymlinks(filepath.Join(requirePrograms(t, "pgbouncer"), "pgbouncer"))
	check(t, err)
	server, e := sharedPostgreSQL(t), newEndpoint(t)
	e.writeFiles(t, map[string]string{
		"users.txt": fmt.Sprintf("%q %q\n", "fleet", server.password),
		"pgbouncer.ini": fmt.Sprintf(`[databases]
%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
client_tls_sslmode = allow
client_tls_cert_file = cert.pem
client_tls_key_file = key.pem
server_idle_timeout = 1
%s
`, strings.Join(databases, "\n"), e.port, strings.Join(settings, "\n")),
	})
	log, err := serve(e.dir, "KILL", server.account, program, "pgbouncer.ini")
	check(t, err)
	check(t, waitUntilReady(log, dial(e.Address)))
	return e
}
