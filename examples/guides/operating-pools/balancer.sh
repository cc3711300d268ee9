#!/bin/sh
# Keeps a file for each member that may get traffic. Both commands are safe to repeat.
set -eu
mkdir -p backends
case $1 in
  add) echo "$BAREMETAL_HOST" >"backends/$BAREMETAL_SERVER_NAME" ;;
  remove) rm -f "backends/$BAREMETAL_SERVER_NAME" ;;
esac
