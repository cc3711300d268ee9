#!/usr/bin/env bash
# Installs pinned programs from conda-forge into .tools, and links them into .tools/bin.
# The few that conda-forge lacks come from the PATH, or else from Debian's packages.
# Usage: tools/setup/install.sh TOOL...
set -euo pipefail

tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# pin sets the conda-forge package of a tool, its version, and the programs to link, each as NAME or NAME:LINK.
pin() {
  case "$1" in
    actionlint) package=actionlint version=1.7.7 programs=(actionlint) ;;
    etcd) package=etcd version=3.4.16 programs=(etcd) ;;
    golangci-lint) package=golangci-lint version=2.12.2 programs=(golangci-lint) ;;
    goreleaser) package=goreleaser version=2.11.2 programs=(goreleaser) ;;
    kube-apiserver) package=kubernetes-server version=1.34.3 programs=(kube-apiserver) ;;
    kubectl) package=kubernetes-client version=1.34.3 programs=(kubectl) ;;
    postgresql) package=postgresql version=18.6 programs=(initdb postgres) ;;
    terraform) package=terraform version=1.15.5 programs=(terraform) ;;
    terraform-oldest) package=terraform version=1.8.5 programs=(terraform:terraform-oldest) ;;
    tofu) package=opentofu version=1.11.5 programs=(tofu) ;;
    *) fail "Unknown tool '$1'. The tools are listed in $0." ;;
  esac
}

# A link is renamed into place, so that a program in use is never missing.
link() {
  ln -s "$1" "$tools/bin/.new.$$"
  mv -f "$tools/bin/.new.$$" "$tools/bin/$2"
}

# on_path prints where the user's own copy of a program is, leaving out our links.
on_path() {
  local found
  while IFS= read -r found; do
    if [[ $found == /* && ! ${found%/*} -ef $tools/bin ]]; then
      printf '%s\n' "$found"
      return
    fi
  done < <(type -ap "$1")
  return 1
}

# Conda packages cannot be moved once installed, so each run installs into a folder of its
# own and publishes it with a link. Of two runs at once, the first to make the link wins.
install() {
  local published="$tools/pkg/$package-$version" attempt
  if [[ ! -L $published ]]; then
    command -v micromamba >/dev/null || fail \
      "$package $version is installed with micromamba, which is not on the PATH." \
      "Install micromamba ('brew install micromamba', 'conda install -c conda-forge micromamba', or see" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html) and try again."
    echo "Installing $package $version into .tools" >&2
    attempt="$(mktemp -d "$published.XXXXXX")"
    if ! MAMBA_ROOT_PREFIX="$attempt/mamba" CONDA_PKGS_DIRS="$attempt/mamba/pkgs" \
      micromamba create --yes --quiet --prefix "$attempt/env" \
      --override-channels --channel conda-forge "$package=$version" >&2; then
      rm -rf "$attempt"
      fail "Could not install $package $version from conda-forge; micromamba's reason is above."
    fi
    rm -rf "$attempt/mamba"
    if ! ln -sn "${attempt##*/}/env" "$published" 2>/dev/null; then
      rm -rf "$attempt"
      [[ -L $published ]] || fail "Could not create the link $published."
    fi
  fi
  for program in "${programs[@]}"; do
    link "../pkg/$package-$version/bin/${program%:*}" "${program#*:}"
  done
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

# RUNLEVEL=1 and SYSTEMD_OFFLINE=1 keep a package's scripts from starting its services.
apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 SYSTEMD_OFFLINE=1 \
    apt-get --yes -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "$@" >&2
}

apt_install() {
  command -v apt-get >/dev/null && as_root true 2>/dev/null || return
  echo "Installing Debian's $*" >&2
  # The first try fails where the package lists are missing or stale.
  apt_get install "$@" 2>/dev/null || { apt_get update && apt_get install "$@"; }
}

# debian links the program $1 of the package $2. Outside CI, the tests that need it can skip.
debian() {
  local found advice="$1 is not on the PATH and could not be installed. On Debian or Ubuntu, run 'sudo apt-get install $2'."
  if found="$(on_path "$1")" || { apt_install "$2" && found="$(on_path "$1")"; }; then
    link "$found" "$1"
  elif [[ -n ${CI:-} ]]; then
    fail "$advice"
  else
    echo "$advice Until then, the tests that need it are skipped." >&2
  fi
}

# packages installs those of Debian's packages that are missing.
packages() {
  local name missing=()
  for name in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}" ||
    fail "Debian's packages are missing and could not be installed. Run 'sudo apt-get install ${missing[*]}'."
}

(($#)) || fail "Usage: $0 TOOL..."
mkdir -p "$tools/bin" "$tools/pkg"
for tool in "$@"; do
  if [[ $tool == ipmi_sim ]]; then
    debian ipmi_sim openipmi
  elif [[ $tool == @(redfishtool|mtools|xorriso) ]]; then
    debian "$tool" "$tool"
  elif [[ $tool == disk-tools ]]; then
    for pair in qemu-img:qemu-utils qemu-io:qemu-utils sfdisk:fdisk sgdisk:gdisk wipefs:util-linux growpart:cloud-guest-utils xz:xz-utils zstd:zstd; do
      PATH="$PATH:/usr/sbin" debian "${pair%:*}" "${pair#*:}"
    done
  elif [[ $tool == pgbouncer ]]; then
    PATH="$PATH:/usr/sbin" debian pgbouncer pgbouncer
  elif [[ $tool == lab ]]; then
    packages qemu-system-x86 qemu-block-extra qemu-utils ovmf socat openssh-client \
      mmdebstrap uidmap debian-archive-keyring cpio zstd mtools xorriso e2fsprogs fdisk gcc binutils
  elif [[ $tool == agent-image ]]; then
    packages debian-archive-keyring binutils cpio kmod mtools xorriso xz-utils zstd
  else
    pin "$tool"
    install
  fi
done
