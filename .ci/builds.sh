# The builds in which tests run, and which tests each runs.

# core_packages lists the packages of "the core tests": these four, and those of
# the module that they import.
core_packages() {
  go list -deps -f '{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}' ./sched ./sched/par ./lock ./counters
}

# choose_build sets flags, packages and the environment, for the rest of the job.
choose_build() {
  flags=()
  case $1 in
  test) ;;
  race) flags=(-race) ;;
  purego) flags=(-tags=purego) ;;
  386) export GOARCH=386 ;;
  arm64) export GOARCH=arm64 TESTENV_EMULATOR=qemu-aarch64 ;;
  newest) GOTOOLCHAIN=$(<"$scratch/newest-go") && export GOTOOLCHAIN ;;
  esac
  case $1 in
  test | race) packages=$(go list ./...) ;;
  *)
    packages=$(core_packages)
    export RAPID_CHECKS=25 # of 100; each build draws its own cases, so the four add up
    ;;
  esac
}

# Go's own tools are a little faster with more memory. Tests keep the default.
compiler_gogc=400

# compile_as fills the build cache, while an earlier step's tests wait.
compile_as() {
  choose_build "$1"
  GOGC=$compiler_gogc go list "${flags[@]}" -test -export $packages >/dev/null
}

compile_test() { compile_as test; }
compile_race() { compile_as race; }
compile_purego() { compile_as purego; }
compile_386() { compile_as 386; }
compile_arm64() { compile_as arm64; }
compile_newest() { need install_newest_go; compile_as newest; }

# test_as runs the tests of a build.
test_as() {
  choose_build "$1"

  # On an x86 host, QEMU 7.2 lets an atomic load pass an earlier atomic store, which
  # arm64 and Go forbid. On one CPU it cannot.
  local emulate=${TESTENV_EMULATOR:+taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') $TESTENV_EMULATOR}
  flags+=(-count=1 -vet=off -timeout=5m -exec="$emulate")
  export GORACE=atexit_sleep_ms=0 # or each package sleeps for a second
  go version
  go test "${flags[@]}" $packages
}
