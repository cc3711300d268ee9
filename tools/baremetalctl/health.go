package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/phrase"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/fleet/scheduler"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/hardware"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/store"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/wiring"
)

var healthCommand = command{
	name:    "health",
	summary: "Ask every server's BMC for its health, and name the failing parts",
	details: `It changes nothing, in the BMCs or in the store. A server is unhealthy if its BMC cannot be read, reports
warning or critical health, or names a failing part. The exit status is then 3.

` + loginsHelp,
	setUp: func(flags *flag.FlagSet) action {
		h := health{parallel: 64}
		flags.BoolVar(&h.onlyUnhealthy, "unhealthy", false, "list only the unhealthy servers")
		flags.Func("selector", "only the servers whose labels match this `QUERY`, such as 'rack in (r1,r2),!gpu'", h.setSelector)
		flags.Func("parallel", "ask at most `N` BMCs at once (else 64)", h.setParallel)
		flags.Func("prometheus", "also replace this `FILE` with Prometheus metrics, or print only those for -", h.setMetricsFile)
		h.logins.declare(flags)
		h.logins.declarePins(flags)
		declareRequestTimeout(flags, &h.timeout)
		return h.run
	},
}

// errUnhealthy only sets the exit status: the output has said the rest.
var errUnhealthy = errors.New("a server is unhealthy")

type health struct {
	onlyUnhealthy bool
	selector      scheduler.Matcher
	parallel      int
	metricsFile   string
	logins        logins
	timeout       time.Duration
}

func (h *health) setSelector(text string) (err error) {
	var query string
	if err = notEmpty(&query)(text); err == nil {
		h.selector, err = scheduler.NewMatcher(store.Selector{LabelQuery: query})
	}
	return err
}

// setMetricsFile also keeps a slip from overwriting the store.
func (h *health) setMetricsFile(path string) error {
	if h.metricsFile = path; path != "-" && !strings.HasSuffix(path, ".prom") {
		return errors.New("a textfile collector reads only files that end in .prom")
	}
	return nil
}

func (h *health) setParallel(text string) (err error) {
	const most = 1024
	if h.parallel, err = strconv.Atoi(text); err != nil || h.parallel < 1 || h.parallel > most {
		return fmt.Errorf("give a number from 1 to %d", most)
	}
	return nil
}

type healthView struct {
	Name        string              `json:"name"`
	ClaimedBy   *string             `json:"claimed_by"`
	State       store.State         `json:"state"`
	Maintenance *string             `json:"maintenance"`
	Unhealthy   bool                `json:"unhealthy"`
	Reachable   bool                `json:"reachable"`
	Power       hardware.PowerState `json:"power_state"`
	Health      hardware.Health     `json:"health"`
	Problems    []string            `json:"problems"`
	Labels      map[string]string   `json:"labels"`
}

func viewHealth(h fleet.ServerHealth) healthView {
	server := viewServer(h.Server)
	return healthView{
		Name: server.Name, ClaimedBy: server.ClaimedBy, State: server.State, Labels: server.Labels, Maintenance: server.Maintenance,
		Unhealthy: h.Unhealthy(), Reachable: h.Reachable, Power: h.Power, Health: h.Health, Problems: append([]string{}, h.Problems...),
	}
}

// verdict is the server's health in one word.
func (v healthView) verdict() string {
	if !v.Reachable {
		return "unreachable"
	}
	return string(v.Health)
}

// maxProblemRows keeps one broken server from hiding the others.
const maxProblemRows = 5

// rows has a line for each problem.
func (v healthView) rows() [][]string {
	var problems []string
	for _, problem := range v.Problems[:min(len(v.Problems), maxProblemRows)] {
		problems = append(problems, strings.Join(strings.Fields(strings.TrimPrefix(problem, "server "+v.Name+": ")), " "))
	}
	if more := len(v.Problems) - len(problems); more > 0 {
		problems = append(problems, fmt.Sprintf("... and %d more, which --json lists.", more))
	}
	rows := [][]string{{v.Name, ptr.Deref(v.ClaimedBy, ""), string(v.State), string(v.Power), v.verdict(), strings.Join(maintenanceNote(v.Maintenance), ""), ""}}
	for i, problem := range problems {
		if i > 0 {
			rows = append(rows, []string{v.Name, " ", " ", " ", " ", " ", ""})
		}
		rows[i][len(rows[i])-1] = problem
	}
	return rows
}

func (h *health) run(ctx context.Context, c *console, _ []string) error {
	if h.metricsFile == "-" && (c.json || h.onlyUnhealthy) {
		return usageError("--prometheus - prints only the metrics, and for every server. Name a file, or leave out --json and --unhealthy.")
	}
	views, err := h.poll(ctx, c)
	if err != nil {
		return err
	}
	if h.metricsFile == "-" {
		_, err = c.stdout.Write(healthMetrics(views, time.Now()))
	} else if err = h.show(c, views); err == nil && h.metricsFile != "" {
		err = replaceMetricsFile(h.metricsFile, healthMetrics(views, time.Now()))
	}
	if err == nil && slices.ContainsFunc(views, func(v healthView) bool { return v.Unhealthy }) {
		return errUnhealthy
	}
	return err
}

func (h *health) poll(ctx context.Context, c *console) ([]healthView, error) {
	servers, err := c.fleet().AllServers(ctx)
	if err != nil {
		return nil, err
	}
	registered := len(servers)
	servers = slices.DeleteFunc(servers, func(s *store.Server) bool { return h.selector.Mismatch(s.Declared.Labels, s.Facts.Hardware) != nil })
	if len(servers) == 0 && h.selector.LabelQuery != "" {
		// A mistyped label must not pass for a healthy fleet.
		return nil, fmt.Errorf("--selector matches no server, of %d. `baremetalctl servers` lists their labels", registered)
	}
	var sets []string
	for _, server := range servers {
		sets = append(sets, server.Declared.Credentials)
	}
	credentials, err := h.logins.sets(c.getenv, slices.Compact(slices.Sorted(slices.Values(sets))))
	if err != nil {
		return nil, err
	}
	config := wiring.Config{Credentials: credentials, RequestTimeout: h.timeout, MaxParallel: h.parallel}
	reports, err := c.fleetWith(config).PollHealth(ctx, servers, h.parallel)
	if err != nil {
		return nil, fmt.Errorf("not every BMC was asked, so nothing is reported: %w", err)
	}
	views := make([]healthView, len(reports))
	for i, report := range reports {
		views[i] = viewHealth(report)
	}
	return views, nil
}

func (h *health) show(c *console, all []healthView) error {
	views := slices.DeleteFunc(slices.Clone(all), func(v healthView) bool { return h.onlyUnhealthy && !v.Unhealthy })
	if c.json {
		return writeJSON(c.stdout, views)
	}
	var rows [][]string
	var unread []string
	for _, view := range views {
		if rows = append(rows, view.rows()...); !view.Reachable {
			unread = append(unread, view.Problems...)
		}
	}
	if rows != nil {
		if err := writeTable(c.stdout, []string{"NAME", "CLAIM", "STATE", "POWER", "HEALTH", "NOTES", "PROBLEMS"}, rows, slices.Clone); err != nil {
			return err
		}
		fmt.Fprintln(c.stdout)
	}
	err := c.result(nil, "%s", healthSummary(all))
	for line := range strings.Lines(strings.TrimSpace(flagAdvice(errors.New(strings.Join(unread, " ")), "--pinned"))) {
		c.note("%s", strings.TrimSpace(line))
	}
	return err
}

func healthSummary(views []healthView) string {
	unhealthy, untold, kinds := 0, 0, tally{}
	for _, v := range views {
		switch {
		case v.Unhealthy && v.Reachable && (v.Health == hardware.HealthOK || v.Health == hardware.HealthUnknown):
			unhealthy++
			kinds["with a failing part"]++
		case v.Unhealthy:
			unhealthy++
			kinds[v.verdict()]++
		case v.Health != hardware.HealthOK:
			untold++
		}
	}
	text := fmt.Sprintf("%s: %d healthy, %d unhealthy", phrase.Count(len(views), "server"), len(views)-unhealthy-untold, unhealthy)
	if unhealthy > 0 {
		text += " (" + kinds.String() + ")"
	}
	if untold > 0 {
		text += fmt.Sprintf(", %d whose BMC tells no health", untold)
	}
	return text + "."
}
