#!/usr/bin/env bash
# Builds each named image into .tools/lab/NAME, unless it was built from the same files in tools/lab/NAME.
# Usage: tools/lab/images.sh NAME...
set -euo pipefail

sources="$(cd "$(dirname "$0")" && pwd)"
cache="$sources/../../.tools/lab"
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9

for name in "$@"; do
  key="$(cd "$sources/$name" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)"
  [[ $key != "$(cat "$cache/$name/key" 2>/dev/null)" ]] || continue
  echo "Building the lab's $name image into .tools/lab/$name" >&2
  rm -rf "${cache:?}/$name"
  mkdir "$cache/$name"
  (cd "$cache/$name" && "$sources/$name/build.sh")
  # The key comes last, so an interrupted build is done again.
  echo "$key" >"$cache/$name/key"
done
