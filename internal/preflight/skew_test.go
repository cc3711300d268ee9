package preflight_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/preflight"
)

const (
	skew    = preflight.KubernetesVersionSkew
	kubeadm = preflight.KubeadmVersionSkew
	stable  = preflight.ControlPlaneIsStable
)

func versions(t testing.TB, texts string) (all []preflight.Version) {
	t.Helper()
	for text := range strings.FieldsSeq(texts) {
		v, err := preflight.ParseVersion(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

func nodes(t testing.TB, name, texts string) (all []preflight.Node) {
	for _, v := range versions(t, texts) {
		all = append(all, preflight.Node{Name: name, Version: v})
	}
	return all
}

func TestCheckWorker_AtEveryBoundary(t *testing.T) {
	for _, test := range []struct {
		worker, controlPlane string
		kubeadm              bool
		want                 []preflight.Check
		says                 string
	}{
		{worker: "1.34.9", controlPlane: "1.34.1"},
		{worker: "1.35.0", controlPlane: "1.34.9", want: []preflight.Check{skew}, says: "1.31 to 1.34 would pass"},
		{worker: "1.31", controlPlane: "1.34.1"},
		{worker: "1.30.14", controlPlane: "v1.34.1", want: []preflight.Check{skew}, says: "1.30.14 is 4 minor versions behind the control plane's v1.34.1"},
		{worker: "1.25", controlPlane: "1.28"},
		{worker: "1.25", controlPlane: "1.29", want: []preflight.Check{skew}, says: "1.26 to 1.29 would pass"},
		{worker: "1.24", controlPlane: "1.26"},
		{worker: "1.24", controlPlane: "1.27", want: []preflight.Check{skew}, says: "at most 2 behind. For the worker, 1.25 to 1.27 would pass"},
		{worker: "1.23", controlPlane: "1.26", want: []preflight.Check{skew}, says: "1.24 to 1.26 would pass"},
		{worker: "1.33", controlPlane: "1.34 1.33", want: []preflight.Check{stable}, says: "1.33 and 1.34"},
		{worker: "1.34", controlPlane: "1.34 1.33", want: []preflight.Check{skew, stable}, says: "1.31 to 1.33 would pass"},
		{worker: "1.30", controlPlane: "1.33 1.34", want: []preflight.Check{skew, stable}},
		{worker: "1.30", controlPlane: "1.29 1.34", want: []preflight.Check{skew, stable}, says: "no version would pass"},
		{worker: "1.33", controlPlane: "1.33.1 1.33.2", want: []preflight.Check{stable}},
		{worker: "1.31", controlPlane: "1.31.1-gke.100 1.31.1-gke.200", want: []preflight.Check{stable}},
		{worker: "1.33", controlPlane: "1.33.0 v1.33 v1.33.0+k3s1"},
		{worker: "1.34.0", controlPlane: "1.34.5", kubeadm: true},
		{worker: "1.33.9", controlPlane: "1.34.0", kubeadm: true, want: []preflight.Check{kubeadm}, says: "1.34 would pass"},
		{worker: "1.35", controlPlane: "1.34", kubeadm: true, want: []preflight.Check{skew, kubeadm}, says: "worker, 1.34 would pass; or"},
		{worker: "1.33", controlPlane: "1.33 1.34", kubeadm: true, want: []preflight.Check{kubeadm, stable}},
		{worker: "1.33", kubeadm: true},
	} {
		failures := preflight.CheckWorker(versions(t, test.worker)[0], test.kubeadm, versions(t, test.controlPlane))
		var got []preflight.Check
		for _, failure := range failures {
			got = append(got, failure.Check)
		}
		if !slices.Equal(got, test.want) || !strings.Contains(fmt.Sprint(failures), test.says) {
			t.Errorf("%+v: got %v", test, failures)
		}
	}
}

func TestCheckControlPlane_AtEveryBoundary(t *testing.T) {
	for _, test := range []struct{ from, to, others, workers, passing string }{
		{to: "1.34"},
		{from: "1.33.4", to: "1.33.1"},
		{from: "1.33.4", to: "1.34.9"},
		{from: "1.33.4", to: "1.35.0", passing: "1.33 to 1.34"},
		{from: "1.33.0", to: "1.32.9", passing: "1.33 to 1.34"},
		{from: "1.33", to: "1.34", workers: "1.31 1.33"},
		{from: "1.33", to: "1.34", workers: "1.33 1.30 1.32", passing: "1.33"},
		{from: "1.25", to: "1.26", workers: "1.24"},
		{from: "1.26", to: "1.27", workers: "1.24", passing: "1.26"},
		{from: "1.27", to: "1.28", workers: "1.25"},
		{to: "1.33", workers: "1.32 1.34", passing: "1.34 to 1.35"},
		{from: "1.33", to: "1.34", others: "1.33 1.34"},
		{from: "1.34", to: "1.35", others: "1.33 1.34", passing: "1.34"},
		{to: "1.32", others: "1.34", passing: "1.33 to 1.35"},
		{from: "1.30", to: "1.31", workers: "1.33", passing: "no version"},
	} {
		var from *preflight.Version
		if test.from != "" {
			from = &versions(t, test.from)[0]
		}
		failures := preflight.CheckControlPlane(versions(t, test.to)[0], from, nodes(t, "cp", test.others), nodes(t, "pool", test.workers))
		passes := test.passing == ""
		if passes != (failures == nil) || !passes && (failures[0].Check != preflight.ControlPlaneUpgrade || !strings.Contains(failures[0].Message, ", "+test.passing+" would pass")) {
			t.Errorf("%+v: got %v", test, failures)
		}
	}
}

func TestChecks_AgreeFromBothSidesWithThePublishedPolicy(t *testing.T) {
	for w := 18; w < 40; w++ {
		for api := 18; api < 40; api++ {
			supported := w <= api && (api-w <= 2 || api-w == 3 && w >= 25)
			worker, controlPlane := nodes(t, "pool", fmt.Sprintf("1.%d", w)), versions(t, fmt.Sprintf("1.%d", api))
			asWorker, asControlPlane := preflight.CheckWorker(worker[0].Version, false, controlPlane), preflight.CheckControlPlane(controlPlane[0], nil, nil, worker)
			if supported != (asWorker == nil) || supported != (asControlPlane == nil) {
				t.Errorf("kubelet 1.%d under 1.%d is supported: %t, but got %v and %v", w, api, supported, asWorker, asControlPlane)
			}
		}
	}
}
