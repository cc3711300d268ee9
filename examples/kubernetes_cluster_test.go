package examples_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/teststores"
)

const (
	nodesPath   = "/api/v1/nodes"
	podsPath    = "/api/v1/namespaces/default/pods"
	budgetsPath = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	daemonsPath = "/apis/apps/v1/namespaces/default/daemonsets"
	podSpec     = `"containers": [{"name": "main", "image": "none"}]`
	// kubeletDelay is long enough for a hook that does not wait to get ahead of the kubelet.
	kubeletDelay = 400 * time.Millisecond
)

// cluster is a real API server, for which the test plays the kubelets and the controllers.
type cluster struct {
	t               *testing.T
	kubeconfig, url string
	client          *http.Client
	kubelets        sync.WaitGroup
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, kubeconfig: teststores.KubernetesAdmin(t)}
	text, err := os.ReadFile(c.kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	if err != nil {
		t.Fatal(err)
	}
	c.url = config.Host
	if c.client, err = rest.HTTPClientFor(config); err != nil {
		t.Fatal(err)
	}
	c.call(http.MethodPost, daemonsPath, `{"metadata": {"name": "logs"}, "spec": {"selector": {"matchLabels": {"app": "logs"}},
		"template": {"metadata": {"labels": {"app": "logs"}}, "spec": {`+podSpec+`}}}}`, http.StatusConflict)
	c.kubelets.Go(c.stopEvictedPods)
	t.Cleanup(c.kubelets.Wait)
	return c
}

// call returns the reply's body, or nil if its status is one of those tolerated.
func (c *cluster) call(method, path, body string, tolerated ...int) []byte {
	request, err := http.NewRequestWithContext(context.Background(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		c.t.Error(err)
		return nil
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		c.t.Error(err)
		return nil
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if slices.Contains(tolerated, response.StatusCode) {
		return nil
	}
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		c.t.Errorf("%s %s: %s (%v)", method, path, reply, err)
	}
	return reply
}

// get returns the zero value for what does not exist.
func get[T any](c *cluster, path string) (object T) {
	if reply := c.call(http.MethodGet, path, "", http.StatusNotFound); reply != nil {
		if err := json.Unmarshal(reply, &object); err != nil {
			c.t.Error(err)
		}
	}
	return object
}

type (
	metadata  struct{ Name, DeletionTimestamp string }
	condition struct{ Type, Status string }
	podList   struct{ Items []struct{ Metadata metadata } }
)

type node struct {
	Metadata metadata
	Spec     struct{ Unschedulable bool }
	Status   struct {
		Conditions []condition
		NodeInfo   struct{ KubeletVersion string }
	}
}

func (n node) serves() bool {
	return !n.Spec.Unschedulable && slices.Contains(n.Status.Conditions, condition{"Ready", "True"})
}

func (c *cluster) node(name string) node { return get[node](c, nodesPath+"/"+name) }

func (c *cluster) pods(node string) (names []string) {
	for _, pod := range get[podList](c, podsPath+"?fieldSelector=spec.nodeName%3D"+node).Items {
		names = append(names, pod.Metadata.Name)
	}
	return names
}

// startKubelet registers the node unless it exists, reports its version, and then becomes Ready.
func (c *cluster) startKubelet(name, version string) {
	const status = `{"status": {"nodeInfo": {"kubeletVersion": %q}, "conditions": [{"type": "Ready", "status": %q}]}}`
	c.kubelets.Go(func() {
		time.Sleep(kubeletDelay)
		kept := c.call(http.MethodPost, nodesPath, fmt.Sprintf(`{"metadata": {"name": %q}}`, name), http.StatusConflict) == nil
		c.call(http.MethodPatch, nodesPath+"/"+name+"/status", fmt.Sprintf(status, version, "False"))
		time.Sleep(kubeletDelay)
		if kept && !c.node(name).Spec.Unschedulable {
			c.t.Errorf("%s was uncordoned before it was Ready", name)
		}
		c.call(http.MethodPatch, nodesPath+"/"+name+"/status", fmt.Sprintf(status, version, "True"))
	})
}

// runPods gives a node the DaemonSet's pod and one of a ReplicaSet, if it lacks them.
func (c *cluster) runPods(node string) {
	for app, kind := range map[string]string{"logs": "DaemonSet", "web": "ReplicaSet"} {
		c.call(http.MethodPost, podsPath, fmt.Sprintf(`{"metadata": {"name": "%[1]s-%[2]s", "labels": {"app": %[1]q},
			"ownerReferences": [{"apiVersion": "apps/v1", "kind": %[3]q, "name": %[1]q, "uid": %[1]q, "controller": true}]},
			"spec": {"nodeName": %[2]q, "volumes": [{"name": "cache", "emptyDir": {}}], `+podSpec+`}}`, app, node, kind), http.StatusConflict)
		c.call(http.MethodPatch, podsPath+"/"+app+"-"+node+"/status", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
	}
}

func (c *cluster) deletePod(name string) {
	c.call(http.MethodDelete, podsPath+"/"+name, `{"gracePeriodSeconds": 0}`, http.StatusNotFound)
}

// stopEvictedPods ends their grace period, until the test ends.
func (c *cluster) stopEvictedPods() {
	for ; c.t.Context().Err() == nil; time.Sleep(kubeletDelay) {
		for _, pod := range get[podList](c, podsPath).Items {
			if pod.Metadata.DeletionTimestamp != "" {
				c.deletePod(pod.Metadata.Name)
			}
		}
	}
}

func (c *cluster) deleteNode(name string) {
	c.call(http.MethodDelete, nodesPath+"/"+name, "")
	for _, pod := range c.pods(name) {
		c.deletePod(pod)
	}
}

// refuseEvictions adds a PodDisruptionBudget with no disruption left.
func (c *cluster) refuseEvictions() (remove func()) {
	c.call(http.MethodPost, budgetsPath, `{"metadata": {"name": "web"}, "spec": {"minAvailable": 3, "selector": {"matchLabels": {"app": "web"}}}}`)
	c.call(http.MethodPatch, budgetsPath+"/web/status", `{"status": {"observedGeneration": 1, "expectedPods": 3, "currentHealthy": 3, "desiredHealthy": 3, "disruptionsAllowed": 0}}`)
	return func() { c.call(http.MethodDelete, budgetsPath+"/web", "") }
}

// wantDrained checks a node whose server is being powered off.
func (c *cluster) wantDrained(name string, leaving bool) {
	if n := c.node(name); leaving && n.Metadata.Name != "" || !leaving && !n.Spec.Unschedulable {
		c.t.Errorf("%s was powered off while its node was %+v", name, n)
	}
	if pods := c.pods(name); slices.Contains(pods, "web-"+name) {
		c.t.Errorf("%s was powered off with the pods %v", name, pods)
	}
}
