package sqlstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
)

const readOnlySQLState = "25006"

// adviceBySQLState gives the next step for each permanent error.
var adviceBySQLState = map[string]string{
	"28P01": "the user or password was refused; correct the URL, or PGUSER and PGPASSWORD",
	"28000": "the server does not allow this user to connect from this host; check the user, sslmode and the server's pg_hba.conf",
	"3D000": "the database does not exist; create it (CREATE DATABASE) or correct its name",
	"42501": "the role lacks a privilege; it needs CONNECT on the database, SELECT on baremetal_format, SELECT, INSERT, UPDATE and DELETE on baremetal_records, " +
		"and CREATE on the schema until those tables exist",
	"42P01": "one of the store's tables is gone; restore the database from a backup",
	"42P07": "the schema has a table with the same name as one of the store's, but is not a complete store; restore it from a backup, " +
		"or choose another schema with search_path",
}

// classifyPostgreSQLError adds the next step to a driver's error, and ErrUnavailable if it is transient.
func classifyPostgreSQLError(err error) error {
	// The driver tries no further host after a wrong password or database, so that is the cause, whatever came before.
	if pgErr, ok := errors.AsType[*pgconn.PgError](lastAttempt(err)); ok && slices.Contains([]string{"28P01", "3D000", "42501"}, pgErr.Code) {
		return classifyServerError(pgErr)
	}
	// A read-only host has accepted the login. The failure of another attempt, such as one without TLS, is not the cause.
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return fmt.Errorf("%w: no host accepts writes; unless a failover is under way, check that the URL lists the primary (%w)", store.ErrUnavailable, err)
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return classifyServerError(pgErr)
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, onNetwork := errors.AsType[net.Error](err)
	switch {
	case isTLSFailure(err):
		return fmt.Errorf("TLS failed; check that the server offers it, and sslmode, sslrootcert, sslcert and the host's name (%w)", err)
	case onNetwork, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, pgconn.ErrConnClosed),
		errors.Is(err, context.DeadlineExceeded), errors.As(err, new(*pgconn.NotPreferredError)),
		connecting && strings.Contains(err.Error(), "ValidateConnect failed"):
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	case connecting:
		return fmt.Errorf("check the URL and the PG* variables (%w)", err)
	}
	return err
}

func classifyServerError(pgErr *pgconn.PgError) error {
	code := pgErr.Code
	if advice, ok := adviceBySQLState[code]; ok {
		return fmt.Errorf("%s (%w)", advice, pgErr)
	}
	switch code {
	case pgBouncerSQLState:
		return classifyPgBouncerError(pgErr)
	case "53300":
		return tooManyConnections(pgErr)
	case readOnlySQLState:
		return fmt.Errorf("%w: the server is read-only; unless a failover is under way, point the URL at the primary (%w)", store.ErrUnavailable, pgErr)
	case "55P03":
		return fmt.Errorf("%w: another session keeps the store locked; find it in pg_stat_activity and end it (%w)", store.ErrUnavailable, pgErr)
	}
	// The classes of lost connections, rolled-back transactions, scarce resources, shutdowns and I/O errors.
	for _, class := range []string{"08", "40", "53", "57", "58"} {
		if strings.HasPrefix(code, class) {
			return fmt.Errorf("%w: %w", store.ErrUnavailable, pgErr)
		}
	}
	return pgErr
}

func tooManyConnections(pgErr *pgconn.PgError) error {
	return fmt.Errorf("%w: it has no free connections; raise the limit, or run fewer workspaces at once (%w)", store.ErrUnavailable, pgErr)
}

// lastAttempt picks from a failure to connect, which has an error for each host and TLS mode that was tried.
func lastAttempt(err error) error {
	var attempts interface{ Unwrap() []error }
	if errors.As(err, &attempts) {
		all := attempts.Unwrap()
		return all[len(all)-1]
	}
	return err
}

// isTLSFailure checks only the last attempt to connect, since sslmode=prefer goes on without TLS.
func isTLSFailure(err error) bool {
	err = lastAttempt(err)
	alert, _ := errors.AsType[*net.OpError](err)
	return errors.As(err, new(*tls.CertificateVerificationError)) || alert != nil && alert.Op == "remote error" ||
		// The driver has no types for these.
		strings.Contains(err.Error(), "server refused TLS") || strings.Contains(err.Error(), "x509: ")
}
