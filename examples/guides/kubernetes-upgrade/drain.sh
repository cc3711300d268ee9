#!/bin/sh
# Usage: drain.sh KUBECONFIG TIMEOUT
set -eu
kubeconfig=${1:?}
kubectl() { command kubectl --kubeconfig="$kubeconfig" "$@"; }
node="node/$BAREMETAL_SERVER_NAME"

# It may never have joined, or an earlier run may have deleted it.
found=$(kubectl get "$node" --ignore-not-found --output=name)
[ -n "$found" ] || exit 0

kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data --timeout="$2"
case $BAREMETAL_REASON in
  scale_down | replace | destroy) kubectl delete "$node" --ignore-not-found ;;
esac
