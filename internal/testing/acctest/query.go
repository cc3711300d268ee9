package acctest

import (
	"encoding/json"
	"strings"
)

// Query runs `terraform query`.
func (w *Workspace) Query(args ...string) Result {
	return w.Run(append([]string{"query", "-json"}, args...)...)
}

// Found is one result of a query.
type Found struct {
	// Address is its list block's, such as list.baremetal_server.all.
	Address  string
	Identity struct{ Name string }
	Resource map[string]any `json:"resource_object"`
}

// Found returns what a query found, in the order in which it was printed.
func (r Result) Found() (all []Found) {
	for stream := json.NewDecoder(strings.NewReader(r.Stdout)); ; {
		var message struct {
			Found *Found `json:"list_resource_found"`
		}
		if stream.Decode(&message) != nil {
			return all
		}
		if message.Found != nil {
			all = append(all, *message.Found)
		}
	}
}
