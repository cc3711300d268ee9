package teststores

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

var (
	clusterOnce sync.Once
	shared      *cluster
	errCluster  error
)

func sharedCluster(t testing.TB) *cluster {
	t.Helper()
	bin := requirePrograms(t, "etcd", "kube-apiserver")
	clusterOnce.Do(func() { shared, errCluster = startCluster(bin) })
	if errCluster != nil {
		t.Fatal(errCluster)
	}
	return shared
}

// Kubernetes returns a new namespace, and a user who has no rights but to the ConfigMaps in it.
func Kubernetes(t testing.TB) Place {
	t.Helper()
	c := sharedCluster(t)
	n := c.usersIssued.Add(1)
	if n > maxUsers {
		t.Fatalf("a test binary can have %d Kubernetes stores", maxUsers)
	}
	name := userName(n)
	if err := c.addNamespace(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	return Place{URL: "kubernetes://" + name, Kubeconfig: c.kubeconfig(t, name)}
}

// KubernetesAdmin returns a kubeconfig with every right in the cluster that Kubernetes uses.
func KubernetesAdmin(t testing.TB) string {
	t.Helper()
	return sharedCluster(t).kubeconfig(t, admin)
}

type object = map[string]any

// addNamespace makes a namespace for the user of the same name.
func (c *cluster) addNamespace(ctx context.Context, name string) error {
	rbac, named := "/apis/rbac.authorization.k8s.io/v1/namespaces/"+name, object{"name": name}
	for _, step := range []struct {
		path string
		body object
	}{
		{"/api/v1/namespaces", object{"metadata": named}},
		{rbac + "/roles", object{"metadata": named, "rules": []object{{
			"apiGroups": []string{""}, "resources": []string{"configmaps"}, "verbs": []string{"get", "list", "create", "update", "delete"},
		}}}},
		{rbac + "/rolebindings", object{
			"metadata": named, "roleRef": object{"kind": "Role", "name": name}, "subjects": []object{{"kind": "User", "name": name}},
		}},
	} {
		if err := c.call(ctx, admin, http.MethodPost, step.path, step.body); err != nil {
			return fmt.Errorf("making namespace %s: %w", name, err)
		}
	}
	// The authorizer learns of a binding a moment after it is made.
	return waitUntilReady(c.log, func(ctx context.Context) error {
		return c.call(ctx, name, http.MethodGet, "/api/v1/namespaces/"+name+"/configmaps", nil)
	})
}

func (c *cluster) kubeconfig(t testing.TB, user string) string {
	t.Helper()
	text, err := json.Marshal(object{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": []object{{"name": "test", "cluster": object{"server": c.url, "certificate-authority-data": c.certificate}}},
		"users":    []object{{"name": "test", "user": object{"token": c.token(user)}}},
		"contexts": []object{{"name": "test", "context": object{"cluster": "test", "user": "test"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
