#!/usr/bin/env bash
# Unpacks Debian's packages into ./debian, and lists them in ./packages.txt. It runs none of their code, and needs no privileges.
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"
source "$here/contents.sh"
source "$here/../../setup/debian-mirror.sh"

mirror="${DEBIAN_MIRROR:-$(debian_mirror Debian)}"
security="${DEBIAN_SECURITY_MIRROR:-$(debian_mirror Debian-Security)}"

# An apt of its own, in which nothing is installed.
mkdir -p apt/etc/apt/{apt.conf.d,preferences.d} apt/var/lib/apt/lists/partial debs/partial
: >apt/status
{
  apt_network_settings
  cat <<CONFIG
Dir "$PWD/apt";
Dir::State::status "$PWD/apt/status";
Dir::Cache::archives "$PWD/debs";
APT::Architecture "amd64";
APT::Architectures "amd64";
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
CONFIG
} >apt/config
export APT_CONFIG="$PWD/apt/config"
printf 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main non-free-firmware\n' \
  "$mirror" "$suite" "$security" "$suite-security" >apt/etc/apt/sources.list

apt-get -qq update || true # A mirror may lack non-free-firmware. What else is missing fails below.
apt-get -qq install --download-only "${packages[@]}" >/dev/null
kernel="$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" && !found++ { print $2 }')"
cd debs
apt-get -qq download "$kernel" "${boot_packages[@]}"
if [[ ${AGENT_FIRMWARE:-} != no ]] && ! apt-get -qq download "${firmware_packages[@]}"; then
  echo "Debian's non-free-firmware is not available from $mirror, and NICs such as bnx2, bnx2x and qede do not work without it." >&2
  echo "Set DEBIAN_MIRROR to a mirror that has it, or AGENT_FIRMWARE=no to build the ISO without it." >&2
  exit 1
fi

mkdir ../debian
printf '%s\n' ./*.deb | xargs -P "$(nproc)" -I{} dpkg-deb --extract {} ../debian
for package in ./*.deb; do dpkg-deb --show "$package"; done >../packages.txt
