# The programs that the steps need. Each job does nothing if its program is there.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/spindle-tools
lint_version=v2.15.0
linter=$tools/$lint_version/golangci-lint
PATH=$PATH:$tools/prometheus/usr/bin

have() { command -v "$1" >/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
update_apt() { as_root apt-get update -qq; }
apt_install() {
  as_root flock "$scratch" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

install_linter() {
  [ -x "$linter" ] ||
    GOBIN=${linter%/*} go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$lint_version"
}

install_peers() {
  need install_prometheus install_qemu install_hwloc install_mpirun # apt serves one caller at a time
  bench/install-peers.sh
}

install_qemu() {
  if have qemu-aarch64; then return; fi
  need update_apt
  apt_install qemu-user
}

install_hwloc() {
  if have hwloc-calc; then return; fi
  need update_apt
  apt_install hwloc-nox
}

install_mpirun() {
  if have mpirun; then return; fi
  need update_apt
  apt_install openmpi-bin
}

# Debian's package is only unpacked. Installing it would start a service on every
# interface, now and at each boot.
install_prometheus() {
  if have prometheus && have promtool; then return; fi
  need update_apt
  local packages=(prometheus) archive
  # After Debian 12, promtool is a package of its own.
  [ -z "$(apt-cache search --names-only '^promtool$')" ] || packages+=(promtool)
  (cd "$scratch" && apt-get download -qq "${packages[@]}")
  for archive in "$scratch"/prom*.deb; do
    dpkg-deb --extract "$archive" "$scratch/prometheus"
  done
  mkdir -p "$tools"
  rm -rf "$tools/prometheus"
  mv "$scratch/prometheus" "$tools/prometheus"
  prometheus --version
  promtool --version
}

# Spindle reads fields of Go's runtime, so each new release is tried as it comes.
install_newest_go() {
  go list -m -f 'go{{.Version}}' go@latest >"$scratch/newest-go"
  GOTOOLCHAIN=$(<"$scratch/newest-go") go version
}
