#!/bin/sh
# Makes the README's picture of the page, from a fresh run of examples/mutextree.
# It needs Chromium and a quiet machine, and looks best with the font Inter.
#
#   cmd/spindle/screenshot.sh docs/report.png [FLAG of scale...]
#
# SIZE=390,2400 gives a phone's view, and SCHEME=dark the dark mode.
set -eu

picture=$(realpath "${1:?name the picture to write}")
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

go -C "$(dirname "$0")/../.." build -o "$work/" ./cmd/spindle ./examples/mutextree
cd "$work"
./spindle scale --html report.html "$@" -- ./mutextree

scheme=1
[ "${SCHEME:-light}" = dark ] && scheme=0
sandbox=
[ "$(id -u)" = 0 ] && sandbox=--no-sandbox # Chromium has none for root
"${CHROMIUM:-chromium}" --headless $sandbox --disable-gpu --disable-background-networking --hide-scrollbars --log-level=3 \
	--user-data-dir="$work/profile" --blink-settings=preferredColorScheme=$scheme \
	--window-size="${SIZE:-1080,1300}" --force-device-scale-factor=1.5 --screenshot="$picture" "file://$work/report.html"
