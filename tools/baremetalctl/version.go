package main

import "context"

// version is set when the program is built.
var version = "dev"

var versionCommand = command{
	name:    "version",
	summary: "Print the version of baremetalctl",
	details: "`baremetalctl --version` does the same.",
	setUp:   withoutFlags(func(_ context.Context, c *console, _ []string) error { return c.printVersion() }),
}

func (c *console) printVersion() error {
	return c.result(map[string]string{"version": version}, "baremetalctl %s", version)
}
