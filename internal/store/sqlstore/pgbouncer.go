package sqlstore

import (
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

// pgBouncerSQLState is the code of all of PgBouncer's own errors. Some releases also put it on the
// server's login errors that they pass on. So only the message tells a wrong password from an outage.
const pgBouncerSQLState = "08P01"

// pgBouncerPermanent lists the errors that a retry cannot fix. Any other is retried, since
// it may have interrupted a write, whose outcome must then be read back.
var pgBouncerPermanent = []struct {
	message *regexp.Regexp
	advice  string
}{
	{
		regexp.MustCompile(`authentication failed|no such user|empty password|(password|username) too long|role ".*" (does not exist|is not permitted to log in)`),
		adviceBySQLState["28P01"] + ", and check PgBouncer's auth_file or auth_query",
	},
	{regexp.MustCompile(`no such database`), "PgBouncer does not know the database; correct its name, or add it to PgBouncer's [databases]"},
	{regexp.MustCompile(`database ".*" does not exist`), adviceBySQLState["3D000"]},
	{regexp.MustCompile(`permission denied for database`), adviceBySQLState["42501"]},
	{regexp.MustCompile(`login rejected|no authentication method|pg_hba\.conf`), adviceBySQLState["28000"] + ", or PgBouncer's auth_hba_file"},
	{regexp.MustCompile(`SSL required`), "PgBouncer requires TLS; set sslmode=verify-full"},
	{
		regexp.MustCompile(`unsupported (options )?startup parameter`),
		"PgBouncer does not pass this setting on; remove it from the URL or PGOPTIONS, and set it on the role with ALTER ROLE ... SET",
	},
	{
		regexp.MustCompile(`server login failed: |bouncer config error`),
		"PgBouncer cannot log in to the server as it is configured; see its log, and check its auth_file and [databases]",
	},
}

var pgBouncerFull = regexp.MustCompile(`max_client_conn|max_(db|user)_client_connections|query_wait_timeout`)

func classifyPgBouncerError(pgErr *pgconn.PgError) error {
	for _, known := range pgBouncerPermanent {
		if known.message.MatchString(pgErr.Message) {
			return fmt.Errorf("%s (%w)", known.advice, pgErr)
		}
	}
	if pgBouncerFull.MatchString(pgErr.Message) {
		return tooManyConnections(pgErr)
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, pgErr)
}
