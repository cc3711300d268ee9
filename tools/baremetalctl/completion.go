package main

import (
	"context"
	"embed"
	"flag"
	"io"
	"slices"
	"strings"
)

// The scripts know no command or flag. They pass the words typed so far to `baremetalctl __complete`,
// so a saved script stays correct after an upgrade.
//
//go:embed shells
var scripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

const (
	// completeRequest is the hidden first argument with which a script asks for candidates. The reply has
	// one on each line, with a tab and a description after it if there is one.
	completeRequest = "__complete"
	// fileNames is the reply that tells the shell to complete a file name.
	fileNames = ":files"
)

var completionCommand = command{
	name:      "completion",
	arguments: "SHELL",
	summary:   "Print a completion script for bash, zsh or fish",
	details: `It completes commands, flags and file names, and contacts no store or BMC. To load it, add one line to your shell's startup file:

  ~/.bashrc                    eval "$(baremetalctl completion bash)"
  ~/.zshrc, after compinit     eval "$(baremetalctl completion zsh)"
  ~/.config/fish/config.fish   baremetalctl completion fish | source`,
	setUp: withoutFlags(printScript),
}

func printScript(_ context.Context, c *console, args []string) error {
	if !slices.Contains(shells, args[0]) {
		return usageError("SHELL must be one of " + strings.Join(shells, ", ") + ".")
	}
	script, err := scripts.ReadFile("shells/completion." + args[0])
	if err == nil {
		_, err = c.stdout.Write(script)
	}
	return err
}

// printCandidates completes the last of the words that follow the program's name. That word may be empty.
func printCandidates(c *console, words []string) error {
	if len(words) == 0 {
		return nil
	}
	line := typedLine{flags: c.newFlags()}
	for _, word := range words[:len(words)-1] {
		line.add(word)
	}
	current := words[len(words)-1]
	var reply strings.Builder
	for _, candidate := range line.candidates(current) {
		if candidate == fileNames || strings.HasPrefix(candidate, current) {
			reply.WriteString(candidate + "\n")
		}
	}
	_, err := io.WriteString(c.stdout, reply.String())
	return err
}

// typedLine is an unfinished command line. It looks flags up and never sets one, so a wrong value is no obstacle.
type typedLine struct {
	flags *flag.FlagSet
	// command is the zero value if the word in its place names none.
	command command
	// arguments starts with the command's name.
	arguments []string
	// pending is the flag whose value comes next.
	pending    *flag.Flag
	flagsEnded bool
}

func (l *typedLine) add(word string) {
	switch {
	case l.pending != nil:
		l.pending = nil
	case word == "--" && !l.flagsEnded:
		l.flagsEnded = true
	case l.isFlag(word) && word != "-":
		if f := l.lookUp(word); f != nil && placeholder(f) != "" {
			l.pending = f
		}
	default:
		if cmd, found := findCommand(word); found && len(l.arguments) == 0 {
			l.command = cmd
			cmd.setUp(l.flags)
		}
		l.arguments = append(l.arguments, word)
	}
}

func (l *typedLine) isFlag(word string) bool { return !l.flagsEnded && strings.HasPrefix(word, "-") }

func (l *typedLine) lookUp(word string) *flag.Flag {
	return l.flags.Lookup(strings.TrimLeft(word, "-"))
}

func (l *typedLine) candidates(current string) []string {
	name, _, hasValue := strings.Cut(current, "=")
	switch {
	case l.pending != nil:
		return valueCandidates(l.pending, "")
	case l.isFlag(current) && hasValue:
		return valueCandidates(l.lookUp(name), name+"=")
	case l.isFlag(current):
		return flagCandidates(l.flags)
	case len(l.arguments) == 0:
		return append(commandCandidates(), "help\tDescribe a command")
	case slices.Equal(l.arguments, []string{"help"}):
		return commandCandidates()
	}
	if placeholders := strings.Fields(l.command.arguments); len(l.arguments) <= len(placeholders) {
		return placeholderCandidates(placeholders[len(l.arguments)-1])
	}
	return nil
}

func commandCandidates() (candidates []string) {
	for _, cmd := range commands {
		candidates = append(candidates, cmd.name+"\t"+cmd.summary)
	}
	return candidates
}

func flagCandidates(flags *flag.FlagSet) (candidates []string) {
	flags.VisitAll(func(f *flag.Flag) {
		_, usage := flag.UnquoteUsage(f)
		candidates = append(candidates, "--"+f.Name+"\t"+usage)
	})
	return append(candidates, "--help\tshow the help")
}

func valueCandidates(f *flag.Flag, prefix string) (candidates []string) {
	if f == nil {
		return nil
	}
	c, isChoice := f.Value.(*choice)
	if !isChoice {
		return placeholderCandidates(placeholder(f))
	}
	for _, value := range c.values {
		candidates = append(candidates, prefix+value)
	}
	return candidates
}

// placeholder returns the name that the help gives a flag's value, such as FILE. A Boolean flag has none.
func placeholder(f *flag.Flag) string {
	name, _ := flag.UnquoteUsage(f)
	return name
}

func placeholderCandidates(name string) []string {
	switch {
	case strings.Contains(name, "FILE"):
		return []string{fileNames}
	case name == "SHELL":
		return shells
	}
	return nil
}
