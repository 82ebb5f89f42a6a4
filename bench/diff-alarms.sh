#!/bin/sh
# Checks spindle diff --fail-above=10% on mutextree: both directions of its repair, and
# how often it fails between two saves of one program. The argument is the number of pairs.
set -eu
pairs=${1:-20}
dir=$(mktemp -d)
trap 'rm -r "$dir"' EXIT
go -C "$(dirname "$0")/.." build -o "$dir/" ./cmd/spindle ./examples/mutextree
cd "$dir"

save() {
  file=$1
  shift
  ./spindle scale --quiet --workers 1,2 --no-span --save "$file" -- ./mutextree --tasks=10000 "$@" >/dev/null
}
gate() {
  status=0
  ./spindle diff --fail-above=10% "$1" "$2" >said 2>&1 || status=$?
  [ "$status" -le 1 ] || { cat said; exit 2; }
}

save slow
save repaired --repaired
gate slow repaired
echo "slow to repaired: status $status, $(grep -c 'lock "histogram"' said) line names the lock"
gate repaired slow
echo "repaired to slow: status $status, $(grep -c 'lock "histogram"' said) line names the lock"

alarms=0
for _ in $(seq "$pairs"); do
  mv slow earlier
  save slow
  gate earlier slow
  alarms=$((alarms + status))
done
echo "false alarms: $alarms of $pairs"
