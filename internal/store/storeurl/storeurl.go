// Package storeurl parses the provider's store setting, and opens the SQLite, PostgreSQL or Kubernetes store that it names.
//
// A new kind of store is registered here. The setting can contain a password, so errors never quote it.
package storeurl

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/kubestore"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store/sqlstore"
)

// Default is the store to use when none is set.
const Default = "sqlite:baremetal.db"

const (
	sqliteForms = "write sqlite:fleet.db for a file in the working directory, or sqlite:///abs/fleet.db for an absolute path"
	sharedForms = "postgres://USER@HOST/DATABASE for PostgreSQL, or kubernetes://NAMESPACE for Kubernetes"
	forms       = sqliteForms + "; or, for a shared store, " + sharedForms
)

// Options are the settings that some stores need beside their URL.
type Options struct {
	// Kubeconfig is the path of the kubeconfig file, for a store in Kubernetes.
	Kubeconfig string
}

// Check reports whether url is well formed. It looks at nothing but the text.
func Check(url string) error {
	_, err := parse(url)
	return err
}

// Open returns the store at url, which does no I/O until its first use.
func Open(url string, options Options) (store.Store, error) {
	open, err := parse(url)
	if err != nil {
		return nil, err
	}
	return open(options)
}

type opener func(Options) (store.Store, error)

// parse never quotes url in an error: a value that it cannot read may have a password anywhere.
func parse(url string) (opener, error) {
	url = strings.TrimSpace(url)
	scheme, rest, found := strings.Cut(url, ":")
	switch {
	case found && strings.EqualFold(scheme, "sqlite"):
		return parseSQLite(rest)
	case found && (strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql")):
		return parsePostgreSQL("postgres:" + rest)
	case found && strings.EqualFold(scheme, "kubernetes"):
		return parseKubernetes(rest)
	case isBarePath(url):
		return parseSQLite(url)
	}
	return nil, errors.New("the store is not in a form that this provider knows; " + forms)
}

// isBarePath leaves out connection strings whose database name happens to look like a file.
func isBarePath(url string) bool {
	return (strings.HasSuffix(url, ".db") || strings.HasSuffix(url, ".sqlite")) && !strings.ContainsAny(url, ":@=")
}

// parseSQLite takes the path as it is written, with no query or percent-escapes, so that
// any path can be put after "sqlite:" as it is.
func parseSQLite(rest string) (opener, error) {
	path, hasSlashes := strings.CutPrefix(rest, "//")
	switch {
	case path == "":
		return nil, errors.New("the SQLite store names no file; " + sqliteForms)
	case hasSlashes && !strings.HasPrefix(path, "/"):
		return nil, errors.New("with two slashes after sqlite:, the path could be relative or absolute; " + sqliteForms)
	case path != strings.TrimSpace(path):
		return nil, errors.New("there is a space after sqlite:; " + sqliteForms)
	case strings.TrimPrefix(path, "/") == ":memory:":
		return nil, errors.New("a store in memory would forget who holds each server; " + sqliteForms)
	case strings.HasPrefix(path, "~"):
		return nil, errors.New(`~ is not expanded in the store's path; write it in full, or use "sqlite:${pathexpand("~/fleet.db")}"`)
	}
	return func(Options) (store.Store, error) { return openSQLite(nativePath(runtime.GOOS, path)) }, nil
}

var slashBeforeDrive = regexp.MustCompile(`^/[A-Za-z]:`)

// nativePath turns the /C:/fleet.db of sqlite:///C:/fleet.db into a path that Windows accepts.
func nativePath(goos, path string) string {
	if goos == "windows" && slashBeforeDrive.MatchString(path) {
		return path[1:]
	}
	return path
}

func openSQLite(path string) (store.Store, error) {
	if os.Getenv("TFC_RUN_ID") != "" {
		return nil, fmt.Errorf("the SQLite store %q cannot be used in an HCP Terraform run (TFC_RUN_ID is set): "+
			"the worker's disk is thrown away after the run, and with it the record of who holds each server; "+
			"set the store to %s", path, sharedForms)
	}
	s, err := sqlstore.NewSQLite(path)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func parsePostgreSQL(url string) (opener, error) {
	if err := sqlstore.CheckPostgreSQL(url); err != nil {
		return nil, err
	}
	return func(Options) (store.Store, error) {
		s, err := sqlstore.NewPostgreSQL(url)
		if err != nil {
			return nil, err
		}
		return s, nil
	}, nil
}

func parseKubernetes(rest string) (opener, error) {
	namespace, hasSlashes := strings.CutPrefix(rest, "//")
	namespace = strings.TrimSuffix(namespace, "/")
	if !hasSlashes || strings.ContainsAny(namespace, ":@/?=") {
		return nil, errors.New("the Kubernetes store takes a namespace and nothing else; " +
			"write kubernetes://NAMESPACE, and choose the cluster with the provider's kubeconfig")
	}
	if err := kubestore.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	return func(options Options) (store.Store, error) {
		s, err := kubestore.New(namespace, options.Kubeconfig)
		if err != nil {
			return nil, err
		}
		return s, nil
	}, nil
}
