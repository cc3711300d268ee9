package kubestore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

const kubeconfigAdvice = "Set the provider's `kubeconfig` or KUBECONFIG to a file that works with kubectl"

// silenceClientGo stops its logging to stderr. What matters comes back as an error.
var silenceClientGo = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

func loadConfig(path string) (*rest.Config, error) {
	silenceClientGo()
	rules, err := loadingRules(path)
	if err != nil {
		return nil, err
	}
	files := strings.Join(rules.GetLoadingPrecedence(), ", ")
	raw, err := rules.Load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the kubeconfig %s does not exist. %s", files, kubeconfigAdvice)
	}
	if err != nil {
		// The parser's own words may quote a token.
		return nil, fmt.Errorf("%s cannot be read as a kubeconfig; `kubectl config view` shows why. %s", files, kubeconfigAdvice)
	}
	var source clientcmd.ClientConfig = clientcmd.NewDefaultClientConfig(*raw, &clientcmd.ConfigOverrides{})
	if path == "" {
		// Only this one falls back on the pod's own cluster, which must never stand in for a file that was named.
		source = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	}
	config, err := source.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("found no kubeconfig with a current context and its cluster in %s. %s", files, kubeconfigAdvice)
	case err != nil:
		return nil, kubeconfigError(files, err)
	case strings.ContainsFunc(config.BearerToken, unicode.IsControl):
		return nil, kubeconfigError(files, errors.New("its token has a line break or another control character"))
	}
	return config, nil
}

func loadingRules(path string) (*clientcmd.ClientConfigLoadingRules, error) {
	if path == "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.MigrationRules = nil // They would write to the user's home.
		return rules, nil
	}
	if inHome, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, kubeconfigError(path, err)
		}
		path = filepath.Join(home, inHome)
	}
	return &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}, nil
}

var loginInURL = regexp.MustCompile(`[^\s"/]*@`)

func kubeconfigError(path string, cause error) error {
	return fmt.Errorf("the kubeconfig %s cannot be used: %s. %s",
		cmp.Or(path, "in use"), loginInURL.ReplaceAllString(cause.Error(), "***@"), kubeconfigAdvice)
}
