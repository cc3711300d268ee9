# shellcheck shell=bash
# Sourced by the scripts that build images from Debian's packages.

# debian_mirror prints the mirror of the archive "Debian" or "Debian-Security" that this machine's apt uses, or else Debian's own.
debian_mirror() {
  local found
  found="$(apt-get indextargets --format '$(REPO_URI)' "Label: $1" 'Identifier: Packages' | sed -n 1p)"
  echo "${found:-http://deb.debian.org/${1,,}}"
}

# apt_network_settings prints this machine's proxies and the like, one a line.
apt_network_settings() {
  apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until
}
