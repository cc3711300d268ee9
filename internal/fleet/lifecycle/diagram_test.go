package lifecycle

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the state diagram in ARCHITECTURE.md")

// stateDiagram leaves out recovery, which joins every state to every other, and triggers that keep the state.
func stateDiagram() string {
	var out strings.Builder
	fmt.Fprintf(&out, "stateDiagram-v2\n  [*] --> %s: register\n", available)
	for _, t := range Transitions {
		for _, from := range t.From {
			for _, to := range t.To {
				if from != to && t.Trigger != TriggerRecover {
					fmt.Fprintf(&out, "  %s --> %s: %s\n", from, to, t.Trigger)
				}
			}
		}
	}
	return out.String()
}

func TestDiagram_InArchitectureMatchesTheTable(t *testing.T) {
	const path = "../../../ARCHITECTURE.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	diagram := regexp.MustCompile("stateDiagram-v2\n[^`]*")
	if *update {
		if err := os.WriteFile(path, diagram.ReplaceAllLiteral(page, []byte(stateDiagram())), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got := string(diagram.Find(page)); got != stateDiagram() {
		t.Errorf("the state diagram is stale: run `make docs`. It has:\n%s", got)
	}
}
