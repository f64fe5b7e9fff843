#!/usr/bin/env bash
# Runs the scaffolded operator's tests on each pair of a supported controller-runtime and kube-apiserver.
# Those of pkg/apply take longer, so they run once on each controller-runtime, and once on each kube-apiserver.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
runtimes=${RUNTIMES-v0.23.0 v0.23.3 v0.24.0 v0.24.1 v0.25.0 v0.25.3}
servers=${SERVERS-1.31.4 1.32.3 1.33.4 1.34.3 1.35.12 1.36.8 1.37.2}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
jobs=${JOBS:-2} # The tests spend much of their time waiting.

runtime_here() { go list -m -f '{{.Version}}' sigs.k8s.io/controller-runtime; }

# run_tests SERVER WHAT PACKAGE... goes on after a failure, so that one run shows all that differs.
run_tests() {
	local assets subject result=ok
	subject="controller-runtime $(runtime_here), kube-apiserver $1: $2"
	echo "== $subject"
	assets=$(KUBEBUILDER_ASSETS='' "$root/hack/assets.sh" "$1")
	KUBEBUILDER_ASSETS=$assets go test -count=1 -timeout=30m "${@:3}" || result=FAIL
	printf '%-4s  %s\n' "$result" "$subject" >>"$work/results"
}

# start_module PATH GO RUNTIME lets every other version follow from that of controller-runtime.
start_module() {
	printf 'module %s\n\ngo %s\n' "$1" "$2" >go.mod
	go get "sigs.k8s.io/controller-runtime@$3"
	go mod tidy
}

test_runtime() {
	cp -R "$root/testdata/project" "$work/project-$1"
	cd "$work/project-$1"
	start_module example.com/demo 1.25.0 "$1"
	"$root/bin/kubebuilder-ssa" edit --ssa
	for server in $servers; do
		run_tests "$server" "the scaffolded operator" ./internal/controller
	done

	if [ "$1" != "$our_runtime" ]; then
		mkdir "$work/apply-$1"
		cd "$work/apply-$1"
		tar -C "$root" -cf - docs/rollouts.md pkg/apply test/cluster test/parent test/project | tar -xf -
		ln -s "$root/bin" bin
		start_module "$module" 1.26.0 "$1"
		case $1 in v0.23.* | v0.24.*) export PLAIN_QUEUE=true ;; esac
		run_tests "${servers##* }" pkg/apply ./pkg/apply/...
		if grep -q EnableReadYourWritesConsistency "$(go list -f '{{.Dir}}' sigs.k8s.io/controller-runtime/pkg/client)/client.go"; then
			READ_YOUR_WRITES=true run_tests "${servers##* }" "pkg/apply, with read-your-writes" ./pkg/apply
		fi
	fi
}

test_server() { run_tests "$1" "pkg/apply and the manual's claims" ./pkg/apply ./pkg/apply/diff ./test/claims; }

# start runs a function in the background, once fewer than $jobs are running.
start() {
	while [ "$(jobs -rp | wc -l)" -ge "$jobs" ]; do sleep 1; done
	(
		trap 'echo "FAIL  $step could not be set up" >>"$work/results"' EXIT
		step=$*
		"$@"
		trap - EXIT
	) &
}

cd "$root"
module=$(go list -m)
our_runtime=$(runtime_here)
for server in $servers; do KUBEBUILDER_ASSETS='' hack/assets.sh "$server" >/dev/null; done
for runtime in $runtimes; do start test_runtime "$runtime"; done
for server in $servers; do start test_server "$server"; done
wait

printf '\n'
sort "$work/results"
! grep -q '^FAIL' "$work/results"
