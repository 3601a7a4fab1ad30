# shellcheck shell=bash
# Installs the programs that tests need, when they are missing. Source common.sh first.

KUBERNETES_VERSION=1.34.3
HELM_VERSION=4.2.0
COREDNS_VERSION=1.8.4
PROMETHEUS_VERSION=2.34.0
# Later ones refuse writes for their first 15 s.
SEAWEEDFS_VERSION=4.09

CLIENTS=$CACHE/kubectl-$KUBERNETES_VERSION-helm-$HELM_VERSION
SERVERS=$CACHE/kubernetes-$KUBERNETES_VERSION-coredns-$COREDNS_VERSION
PROMETHEUS=$CACHE/prometheus-$PROMETHEUS_VERSION
SEAWEEDFS=$CACHE/seaweedfs-$SEAWEEDFS_VERSION
UNPACKED=$CACHE/debian

apt_get() { quietly env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"; }

prepare_apt() {
  [ -z "${apt_prepared:-}" ] || return 0
  have apt-get || die "these Debian packages are needed, and there is no apt-get: $*"
  [ "$(id -u)" = 0 ] || die "installing these Debian packages needs root: $*"
  apt_get update
  apt_prepared=1
}

install_packages() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  say "Installing ${missing[*]}"
  prepare_apt "${missing[@]}"
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# For servers: installing their packages would start them as services of the machine.
unpack_packages() {
  local package download
  for package; do
    [ ! -d "$UNPACKED/$package" ] || continue
    say "Unpacking $package"
    prepare_apt "$package"
    mkdir -p "$UNPACKED"
    download=$(mktemp -d "$UNPACKED/download.XXXXXX")
    (cd "$download" && apt_get download "$package")
    dpkg-deb -x "$download"/*.deb "$download/files"
    mv "$download/files" "$UNPACKED/$package"
    rm -r "$download"
  done
}

install_from_conda_forge() {
  local prefix=$1
  shift
  [ ! -e "$prefix/complete" ] || return 0
  have micromamba || die "micromamba is not on PATH; it is needed to install $* from conda-forge"
  say "Installing $*"
  rm -rf "$prefix"
  quietly micromamba create -y --prefix "$prefix" --override-channels -c conda-forge "$@"
  touch "$prefix/complete"
}

install_clients() {
  install_from_conda_forge "$CLIENTS" "kubernetes-client=$KUBERNETES_VERSION" "kubernetes-helm=$HELM_VERSION"
}

install_servers() {
  install_from_conda_forge "$SERVERS" "kubernetes-server=$KUBERNETES_VERSION" "coredns=$COREDNS_VERSION"
}

install_s3_server() { install_from_conda_forge "$SEAWEEDFS" "seaweedfs=$SEAWEEDFS_VERSION"; }
