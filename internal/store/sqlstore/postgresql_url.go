package sqlstore

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const postgreSQLForm = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, and percent-encode special characters " +
	"(urlencode() does, but a space is %20), or leave the password out and set PGPASSWORD"

// allowedParameters is a closed list because the server quotes any that it does not know, and that may be the tail of a password.
var allowedParameters = []string{
	"application_name", "channel_binding", "connect_timeout", "dbname", "host", "options", "passfile", "password", "port",
	"require_auth", "search_path", "service", "servicefile", "sslcert", "sslcertmode", "sslkey", "sslmode", "sslnegotiation",
	"sslpassword", "sslrootcert", "sslsni", "target_session_attrs", "user",
}

var hostAndPort = regexp.MustCompile(`^(\[[^\]]+\]|[^:\[\]]*)(:\d{0,5})?$`)

// CheckPostgreSQL refuses a URL in which a part of the password could be taken for something
// else, and so be shown. It looks at nothing but the text, and never quotes it.
func CheckPostgreSQL(rawURL string) error {
	if problem := urlProblem(rawURL); problem != "" {
		return fmt.Errorf("the PostgreSQL store's URL %s; %s", problem, postgreSQLForm)
	}
	return nil
}

func urlProblem(rawURL string) string {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return "does not start with postgres:// or postgresql://"
	}
	if strings.ContainsFunc(rest, unicode.IsSpace) {
		return "has a space in it"
	}
	if decoded, err := url.PathUnescape(rest); err != nil || strings.ContainsRune(decoded, 0) {
		return "has a % that is not the start of a valid escape (a % itself is %25)"
	}
	var user string
	if login, after, found := strings.Cut(rest, "@"); found {
		if strings.ContainsAny(login, "/?") || strings.Contains(after, "@") {
			return "has an @, / or ? that leaves it unclear where the password ends"
		}
		user, _, _ = strings.Cut(login, ":")
		rest = after
	}
	hostsAndDatabase, query, _ := strings.Cut(rest, "?")
	hosts, database, _ := strings.Cut(hostsAndDatabase, "/")
	for host := range strings.SplitSeq(hosts, ",") {
		if !hostAndPort.MatchString(host) {
			return "has no @ after the password, or a port that is not a number"
		}
	}
	if strings.ContainsAny(unescape(user+database), ":=") || strings.ContainsAny(unescape(hosts), "@=") {
		return "has a password or a parameter inside the name of the user, host or database"
	}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		if name, _, _ := strings.Cut(pair, "="); strings.Count(pair, "=") != 1 || !slices.Contains(allowedParameters, name) {
			return "has a parameter that is not NAME=VALUE with one of the names " + strings.Join(allowedParameters, ", ")
		}
	}
	return ""
}

// unescape takes a part of a URL whose escapes have been checked.
func unescape(part string) string {
	text, _ := url.PathUnescape(part)
	return text
}

func parsePostgreSQL(rawURL string) (*pgxpool.Config, error) {
	if err := CheckPostgreSQL(rawURL); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(rawURL)
	if err == nil {
		defaultToReadWrite(rawURL, &config.ConnConfig.Config)
		return config, nil
	}
	if parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parseErr.ConnString = "store" // The driver would quote the URL, and only tries to mask the password.
	}
	return nil, fmt.Errorf("check the PostgreSQL store's URL and the PG* variables (%w)", err)
}

// defaultToReadWrite skips the standbys among several hosts, unless the user has set target_session_attrs.
// The driver's default is the first host that answers, which may be one that refuses writes and serves stale reads.
func defaultToReadWrite(rawURL string, config *pgconn.Config) {
	// Fallbacks also repeats each host for each TLS mode.
	severalHosts := slices.ContainsFunc(config.Fallbacks, func(other *pgconn.FallbackConfig) bool {
		return other.Host != config.Host || other.Port != config.Port
	})
	_, query, _ := strings.Cut(rawURL, "?")
	chosen := config.ValidateConnect != nil || strings.Contains(query, "target_session_attrs=") || os.Getenv("PGTARGETSESSIONATTRS") != ""
	if severalHosts && !chosen {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
}
