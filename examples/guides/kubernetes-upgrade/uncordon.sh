#!/bin/sh
# Usage: uncordon.sh KUBECONFIG KUBELET_VERSION
set -eu
kubeconfig=${1:?}
kubectl() { command kubectl --kubeconfig="$kubeconfig" "$@"; }
node="node/$BAREMETAL_SERVER_NAME"

kubectl wait "$node" --for=create --timeout=10m
case $BAREMETAL_REASON in
  # Until the new kubelet reports, the node may still have the old one's Ready.
  join | reinstall) kubectl wait "$node" --for=jsonpath='{.status.nodeInfo.kubeletVersion}'="$2" --timeout=5m ;;
esac
kubectl wait "$node" --for=condition=Ready --timeout=10m
kubectl uncordon "$node"
