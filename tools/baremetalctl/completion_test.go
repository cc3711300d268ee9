package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
)

// offered returns the candidates for the last word of a line, without their descriptions.
func offered(t *testing.T, line string) (words []string) {
	t.Helper()
	reply := runTool(t, nil, nil, append([]string{completeRequest}, strings.Split(line, " ")...)...).ends(0)
	for candidate := range strings.Lines(reply.stdout) {
		words = append(words, strings.Fields(candidate)[0])
	}
	return words
}

func TestCompletion_OffersEveryCommandAndFlagOfTheHelp(t *testing.T) {
	t.Parallel()
	for _, cmd := range commands {
		equal(t, cmd.name+" is offered", slices.Contains(offered(t, ""), cmd.name), true)
		var want []string
		help := runTool(t, nil, nil, cmd.name, "--help").ends(0).stdout
		for _, row := range regexp.MustCompile(`(?m)^  (--\S+)`).FindAllStringSubmatch(help, -1) {
			want = append(want, row[1])
		}
		equal(t, "the flags of "+cmd.name, offered(t, cmd.name+" -"), append(want, "--help"))
	}
}

func TestCompletion_FollowsTheCommandLine(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"re":                           "release recover",
		"he":                           "health help",
		"help he":                      "health",
		"help health ":                 "",
		"--json re":                    "release recover",
		"--store wipe re":              "release recover",
		"--store= re":                  "release recover",
		"--store ":                     "",
		"--y":                          "",
		"nosuch ":                      "",
		"events wipe --y":              "",
		"wipe n1 --method ":            "auto bmc agent",
		"wipe -mode q":                 "quick",
		"wipe --method=a":              "--method=auto --method=agent",
		"wipe --nosuch=":               "",
		"wipe --mode wrong --y":        "--yes",
		"wipe -- --y":                  "",
		"wipe --ca-file ":              fileNames,
		"wipe --ca-file=c":             fileNames,
		"completion ":                  "bash zsh fish",
		"recover ":                     fileNames,
		"export ":                      fileNames,
		"import - ":                    "",
		"screenshot ":                  "",
		"screenshot n1 --insecure ":    fileNames,
		"screenshot --ca-file ca.pem ": "",
	} {
		equal(t, "after `"+line+"`", strings.Join(offered(t, line), " "), want)
	}
	equal(t, "with no word", runTool(t, nil, nil, completeRequest).ends(0).stdout, "")
}

func TestCompletion_HasAScriptForEachShell(t *testing.T) {
	t.Parallel()
	for _, shell := range shells {
		runTool(t, nil, nil, "completion", shell).ends(0, "# "+shell+" completion", completeRequest, fileNames)
	}
	runTool(t, nil, nil, "completion", "csh").ends(2, "bash, zsh, fish")
}

func TestCompletion_WorksInBash(t *testing.T) {
	t.Parallel()
	program, home := acctest.Build(t, "./tools/baremetalctl", "baremetalctl"), t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "my fleet.json"), nil, 0o600))
	const left = "\x02"
	tests := [][2]string{
		{"scr\t", "screenshot "},
		{"--store sqlite:fleet.db wi\t", "--store sqlite:fleet.db wipe "},
		{"--store='sqlite:a b.db'  wi\t", "--store='sqlite:a b.db'  wipe "},
		{"wipe n1 --meth\tb\t", "wipe n1 --method bmc "},
		{"wipe --mode=q\t", "wipe --mode=quick "},
		{"wipe --ca-file=\t", `wipe --ca-file=my\ fleet.json `},
		{"import \t", `import my\ fleet.json `},
		{"wipe \t", "wipe "},
		{"wi n1" + left + left + left + "\t", "wipe n1"},
	}
	// An interactive bash edits the lines of a pipe as it does a terminal's. Ctrl-A and Ctrl-E wrap each in a here-document.
	keys, want := "eval \"$(baremetalctl completion bash)\"\n", ""
	for _, test := range tests {
		keys += "baremetalctl " + test[0] + "\x01cat <<'END'\x16\n\x05\x16\nEND\n"
		want += "baremetalctl " + test[1] + "\n"
	}
	var terminal strings.Builder
	bash := exec.CommandContext(t.Context(), "bash", "--norc", "-i")
	bash.Env = []string{"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "HOME=" + home, "INPUTRC=" + os.DevNull, "TERM=vt100"}
	bash.Dir, bash.Stdin, bash.Stderr = home, strings.NewReader(keys), &terminal
	// In a session of its own, it cannot take over the terminal that runs the tests.
	bash.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if got, err := bash.Output(); err != nil || string(got) != want {
		t.Errorf("want:\n%s\ngot (%v):\n%s\nThe terminal showed %q", want, err, got, terminal.String())
	}
}
