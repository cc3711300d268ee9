package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
)

// labelEscapes are those of Prometheus's text format, less the line feed, which printable has spelled out.
var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func label(name, value string) string {
	return name + `="` + labelEscapes.Replace(printable(value)) + `"`
}

// healthMetrics is in Prometheus's text format. No label has a BMC's text: a reading in it would make a new series at every run.
func healthMetrics(views []healthView, now time.Time) []byte {
	var text bytes.Buffer
	header := func(name, help string) { fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help) }
	type sampler func(value int, labels ...string)
	gauge := func(name, help string, samples func(healthView, sampler)) {
		header(name, help)
		for _, v := range views {
			samples(v, func(value int, labels ...string) {
				fmt.Fprintf(&text, "%s{%s} %d\n", name, strings.Join(append([]string{label("server", v.Name)}, labels...), ","), value)
			})
		}
	}
	gauge("baremetal_server_info", "The claim that holds the server, and its state.", func(v healthView, add sampler) {
		add(1, label("claim", ptr.Deref(v.ClaimedBy, "")), label("state", string(v.State)))
	})
	gauge("baremetal_server_unhealthy", "Whether the BMC cannot be read, reports bad health or names a failing part.", func(v healthView, add sampler) {
		add(oneIf(v.Unhealthy))
	})
	gauge("baremetal_server_maintenance", "Whether the server is in maintenance.", func(v healthView, add sampler) { add(oneIf(v.Maintenance != nil)) })
	gauge("baremetal_server_reachable", "Whether the BMC could be read.", func(v healthView, add sampler) { add(oneIf(v.Reachable)) })
	gauge("baremetal_server_health", "1 for the health that the BMC reports, and 0 for the others.", func(v healthView, add sampler) {
		for _, health := range []hardware.Health{hardware.HealthOK, hardware.HealthWarning, hardware.HealthCritical, hardware.HealthUnknown} {
			add(oneIf(v.Health == health), label("health", string(health)))
		}
	})
	gauge("baremetal_server_problems", "How many problems the BMC names. Absent if it could not be read.", func(v healthView, add sampler) {
		if v.Reachable {
			add(len(v.Problems))
		}
	})
	gauge("baremetal_server_powered_on", "Whether the power state is on. Absent if it is unknown.", func(v healthView, add sampler) {
		if v.Power != hardware.PowerUnknown {
			add(oneIf(v.Power == hardware.PowerOn))
		}
	})
	const lastRun = "baremetal_health_last_run_timestamp_seconds"
	header(lastRun, "When the BMCs were last asked.")
	fmt.Fprintf(&text, "%s %d\n", lastRun, now.Unix())
	return text.Bytes()
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// replaceMetricsFile renames, so that the collector never reads half a file.
func replaceMetricsFile(path string, text []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".baremetalctl-*.tmp")
	if err != nil {
		return fileError("cannot write the metrics", err)
	}
	_, err = file.Write(text)
	// The collector usually runs as another user.
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot write the metrics: %w", err), os.Remove(file.Name()))
	}
	return nil
}
