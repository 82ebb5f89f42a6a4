#!/usr/bin/env bash
# Runs the product, and keeps a file of each format that it saves, in a new folder of saved/.
# Run it when a format changes, and then go generate ./internal/testing/compat.
#
#   internal/testing/compat/testdata/save.sh v2
set -euo pipefail
cd "$(dirname "$0")"
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT
go build -o "$bin" ./sample ../../../../cmd/spindle ../../../../examples/{distuts,mutextree}
PATH=$bin:$PATH
mkdir "saved/${1:?name the new folder}" # a released one is never written again
cd "saved/$1"

log() {
  local file=$1 format=$2
  shift 2
  sample --threads=2 --bind=none --print-counter-format="$format" --print-counter-destination="$file.log" "$@"
}

total='{locality#0/total/total}'
figures=(--print-counters --print-counter=/runtime/uptime --print-counter='/user/*' --print-counter="/threads$total/time/cumulative@*")
histograms=(--print-counter="/threads$total/time/histogram" --print-counter="/locks$total/time/wait-histogram@*")

for format in normal csv json hdr; do log $format $format "${figures[@]}" "${histograms[@]}"; done
log table table --print-counters --print-counter=/user/hashed # its histograms are not meant to be read back
log csv-short csv-short --print-counter=up,/runtime/uptime --print-counter='tasks,/threads{locality#0/total}/count/cumulative' \
  --print-counter="wait,/locks$total/time/wait@*"
log normal-types normal --print-counter=/threads/idle-rate --print-counter-types --print-counter-at=startup
for _ in 1 2; do # two runs in one file
  log json-reset json --print-counter-reset="/threads$total/count/cumulative" --print-counter-reset="/threads$total/time/histogram"
done
spindle run -n 2 -- distuts --tree=T1 --threads=1 --print-counters --print-counter-destination=localities.log

spindle scale --quiet --workers=1,2 --repeats=1 --save report-scale.json -- mutextree
spindle explain --save report-explain.json localities.log

cat >"$bin/given.toml" <<'TOML'
[class.batch]
priority = -10
weight = 3
max-concurrent = 2
exclude = "0"
[class."front end"]
workers = [0, 1]
same-worker = true
[pool.io]
threads = 2
bind = "none"
bind-to = "core"
idle = "sleep"
TOML
(cd "$bin" && sample --print-config=only --config=given.toml --threads=3 --bind=none --bind-to=l3 --idle=spin --clock=^tsc \
  --explain --stuck-after=off --print-counters --print-counter='wait,/locks/time/wait@*' --print-counter-interval=250 \
  --print-counter-format=csv-short --print-counter-destination=cerr) | grep -v '^# config =' >config-printed.toml
distuts --print-config=only --threads=1 --failure-time=5s --transport=^in-process >cluster-printed.toml
