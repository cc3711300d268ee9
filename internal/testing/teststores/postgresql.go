package teststores

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The user's own PG* variables must not steer a test, or a program that it starts.
func init() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
		}
	}
}

type postgreSQLServer struct {
	address, password, sslMode string
	// prefix is the installation that account runs.
	prefix  string
	account *syscall.Credential
}

var postgreSQL struct {
	once   sync.Once
	server postgreSQLServer
	err    error
}

func sharedPostgreSQL(t testing.TB) postgreSQLServer {
	t.Helper()
	bin := requirePrograms(t, "initdb", "postgres")
	postgreSQL.once.Do(func() { postgreSQL.server, postgreSQL.err = startPostgreSQL(bin) })
	if postgreSQL.err != nil {
		t.Fatalf("starting PostgreSQL: %v", postgreSQL.err)
	}
	return postgreSQL.server
}

// PostgreSQL returns a new database. The URL has the password of its owner, who may create roles but is no superuser.
func PostgreSQL(t testing.TB) Place {
	t.Helper()
	server := sharedPostgreSQL(t)
	database := "fleet_" + strings.ToLower(rand.Text()[:12])
	if err := server.run(t.Context(), "CREATE DATABASE "+database+" OWNER fleet"); err != nil {
		t.Fatalf("creating a database: %v", err)
	}
	return Place{URL: server.url("fleet", database)}
}

func (s postgreSQLServer) url(role, database string) string {
	where := url.URL{Scheme: "postgres", User: url.UserPassword(role, s.password), Host: s.address, Path: database, RawQuery: "sslmode=" + s.sslMode}
	return where.String()
}

func (s postgreSQLServer) run(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, s.url("postgres", "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // the statement's outcome is what counts
	_, err = conn.Exec(ctx, statement)
	return err
}

func startPostgreSQL(bin string) (server postgreSQLServer, err error) {
	program, err := filepath.EvalSymlinks(filepath.Join(bin, "postgres"))
	if err != nil {
		return server, err
	}
	server.prefix, server.sslMode = filepath.Dir(filepath.Dir(program)), "disable"
	dir, err := makeServerDir()
	if err != nil {
		return server, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	server.password = rand.Text()
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(server.password), 0o600); err != nil {
		return server, err
	}
	if os.Geteuid() == 0 {
		if server.account, err = chownToNobody(server.prefix, dir); err != nil {
			return server, err
		}
		server.prefix = dir
	}
	if err := server.initDB(dir); err != nil {
		return server, err
	}

	port, err := freePort()
	if err != nil {
		return server, err
	}
	server.address = net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	log, err := server.serve(dir, strconv.Itoa(port), "--max_connections=300")
	if err != nil {
		return server, err
	}
	return server, waitUntilReady(log, func(ctx context.Context) error { return server.run(ctx, server.createRoleSQL()) })
}

func makeServerDir() (string, error) {
	parent := ""
	if os.Geteuid() == 0 {
		parent = "/tmp" // Root's own TMPDIR may be closed to other users.
	}
	return os.MkdirTemp(parent, "baremetal-pg-")
}

// initDB needs the file "password" in dir.
func (s postgreSQLServer) initDB(dir string) error {
	return runIn(dir, s.account, filepath.Join(s.prefix, "bin", "initdb"), "--pgdata=data", "--username=postgres",
		"--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
}

func (s postgreSQLServer) serve(dir, port string, options ...string) (log string, err error) {
	command := []string{filepath.Join(s.prefix, "bin", "postgres"), "-D", "data", "-p", port, "--listen_addresses=127.0.0.1", "--unix_socket_directories="}
	return serve(dir, "QUIT", s.account, append(command, options...)...)
}

func (s postgreSQLServer) createRoleSQL() string {
	return "CREATE ROLE fleet LOGIN CREATEROLE PASSWORD '" + s.password + "'"
}

func runIn(dir string, account *syscall.Credential, command ...string) error {
	cmd := exec.CommandContext(context.Background(), command[0], command[1:]...) //nolint:gosec // our own programs
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin:/usr/sbin", "TZ=GMT"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command[0], err, output)
	}
	return nil
}
