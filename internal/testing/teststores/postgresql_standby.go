package teststores

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
)

// Standby is a PostgreSQL server in hot standby, which takes only TLS connections.
type Standby struct {
	Endpoint
	server postgreSQLServer
}

// NewStandby starts a standby with an empty database of that name, and the same logins as PostgreSQL's.
// It follows no primary, so a test can tell which of the two servers it has reached.
func NewStandby(t testing.TB, database string) Standby {
	t.Helper()
	s := Standby{server: sharedPostgreSQL(t), Endpoint: newEndpoint(t)}
	s.server.address, s.server.sslMode = s.Address, "require"
	s.writeFiles(t, map[string]string{
		"password":  s.server.password,
		"hba.conf":  "hostssl all all 127.0.0.1/32 scram-sha-256\n",
		"setup.sql": fmt.Sprintf("%s\nCREATE DATABASE %s OWNER fleet\n", s.server.createRoleSQL(), database),
	})
	postgres := filepath.Join(s.server.prefix, "bin", "postgres")
	check(t, s.server.initDB(s.dir))
	check(t, runIn(s.dir, s.server.account, "sh", "-ec", `"$0" --single -F -D data postgres <setup.sql; touch data/standby.signal`, postgres))
	log, err := s.server.serve(s.dir, s.port, "-F", "--ssl=on", "--ssl_cert_file=../cert.pem", "--ssl_key_file=../key.pem", "--hba_file="+filepath.Join(s.dir, "hba.conf"))
	check(t, err)
	check(t, waitUntilReady(log, func(ctx context.Context) error { return s.server.run(ctx, "SELECT") }))
	return s
}

// Promote returns once the standby accepts writes.
func (s Standby) Promote(t testing.TB) {
	t.Helper()
	check(t, s.server.run(t.Context(), "SELECT pg_promote()"))
}
