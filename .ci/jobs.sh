# Runs each job once, either ahead of time or when it is needed. A job is a function.

scratch=$(mktemp -d)
# A job in progress may be an installation, so it is left to finish.
trap 'touch "$scratch/stop"; wait; rm -rf "$scratch"' EXIT

# need returns when the jobs are done. It runs those that nobody else has.
need() {
  local job
  for job in "$@"; do
    (
      flock 9
      if [ ! -e "$scratch/$job.done" ]; then
        "$job" 9>&-
        touch "$scratch/$job.done"
      fi
    ) 9>"$scratch/$job.lock"
  done
}

# ahead runs jobs in turn in the background, on the CPU time that the tests leave.
# It is silent: a job that fails runs again when it is needed, and fails aloud.
ahead() {
  (
    renice -n 19 -p "$BASHPID"
    for job in "$@"; do
      [ -e "$scratch/stop" ] || need "$job"
    done
  ) >/dev/null 2>&1 &
}

# beside runs a job while the next goes on, and shows its output when both are done.
beside() {
  local job=$1 next=$2 status=0
  (need "$job") >"$scratch/$job.log" 2>&1 &
  local id=$!
  need "$next"
  wait "$id" || status=$?
  cat "$scratch/$job.log"
  return "$status"
}
