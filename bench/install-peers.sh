#!/usr/bin/env bash
# Installs Rayon, oneTBB, OpenMP, Taskflow and HPX and builds the benchmark's programs for them.
# Safe to run again. A peer whose tools are absent is skipped; one that fails to build is an error.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")"

if [[ $(uname) != Linux ]]; then
	echo "skipping every native peer: their programs are written for Linux"
	exit 0
fi

# The programs live under a digest of their sources, so a stale one is never found.
# nativeDir in native.go computes the same path.
cache=${SPINDLE_BENCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spindle-bench}
bin=$cache/$(cat install-peers.sh native/* | sha256sum | cut -c1-16)
crates=/usr/share/cargo/registry
hpx_prefix=$cache/hpx-1.9
taskflow_prefix=$cache/taskflow-4
mkdir -p "$bin"

have() { command -v "$1" >/dev/null; }
have_header() { have g++ && g++ -E -x c++ -include "$1" /dev/null >/dev/null 2>&1; }

install_debian_packages() {
	local wanted=(g++ libssl-dev libtbb-dev librust-rayon-dev) absent=() as_root=()
	have cargo || wanted+=(cargo)
	if ! have apt-get; then
		echo "no apt-get: not installing ${wanted[*]}; using what is here"
		return
	fi
	for package in "${wanted[@]}"; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || absent+=("$package")
	done
	((${#absent[@]})) || return 0
	if ((EUID != 0)); then
		if ! have sudo; then
			echo "not root and no sudo: not installing ${absent[*]}"
			return
		fi
		as_root=(sudo)
	fi
	echo "installing ${absent[*]}"
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${absent[@]}" >/dev/null
}

# Each build_PEER writes its program to $1, or says why it does not.
skip() { echo "$peer: skipped: $1"; }

compile() {
	local out=$1
	shift
	g++ -std=c++20 -O3 -march=native -DNDEBUG -Wall -pthread -o "$out" "native/$peer.cpp" "$@" -lcrypto
}

build_openmp() { compile "$1" -fopenmp; }

build_tbb() {
	have_header oneapi/tbb/version.h || { skip "needs libtbb-dev"; return; }
	compile "$1" -ltbb
}

build_rayon() {
	if ! have cargo || ! compgen -G "$crates/rayon-1*" >/dev/null; then
		skip "needs cargo and Debian's librust-rayon-dev"
		return
	fi
	# Build in a copy, so that Cargo.lock and target stay out of the checkout.
	local project=$cache/rayon-build
	mkdir -p "$project"
	cp native/Cargo.toml native/*.rs "$project"
	rm -f "$project/Cargo.lock"
	RUSTFLAGS="-C target-cpu=native" cargo build --quiet --release --offline \
		--manifest-path "$project/Cargo.toml" --target-dir "$project/target" \
		--config 'source.crates-io.replace-with="debian"' --config "source.debian.directory=\"$crates\""
	cp "$project/target/release/rayon-peer" "$1"
}

build_taskflow() {
	if [[ ! -e $taskflow_prefix/include/taskflow/taskflow.hpp ]]; then
		have micromamba || { skip "needs micromamba, to fetch conda-forge's taskflow"; return; }
		micromamba create -y -q -p "$taskflow_prefix" --override-channels -c conda-forge 'taskflow=4'
	fi
	compile "$1" -isystem "$taskflow_prefix/include"
}

build_hpx() {
	if [[ ! -e $hpx_prefix/lib/libhpx.so ]]; then
		have micromamba || { skip "needs micromamba, to fetch conda-forge's hpx"; return; }
		micromamba create -y -q -p "$hpx_prefix" --override-channels -c conda-forge 'hpx=1.9' 'asio<1.33'
	fi
	compile "$1" -DHPX_APPLICATION_EXPORTS -isystem "$hpx_prefix/include" \
		-L"$hpx_prefix/lib" -Wl,-rpath,"$hpx_prefix/lib" -lhpx_init -lhpx -lhpx_core -lhwloc \
		-Wl,--no-as-needed -ltcmalloc_minimal
}

install_debian_packages
for peer in taskflow openmp tbb rayon hpx; do
	if [[ -x $bin/$peer ]]; then
		echo "$peer: up to date"
	elif ! have_header openssl/sha.h; then
		skip "needs g++ and libssl-dev"
	else
		partial=$bin/$peer.$$ # an interrupted build must not pass for a finished one
		"build_$peer" "$partial"
		if [[ -e $partial ]]; then
			mv "$partial" "$bin/$peer"
			echo "$peer: built $bin/$peer"
		fi
	fi
done
