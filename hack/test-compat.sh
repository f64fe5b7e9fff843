#!/usr/bin/env bash
# Runs the scaffolded operator's tests on each supported controller-runtime and kube-apiserver,
# and those of pkg/apply and of the manual's claims on each kube-apiserver.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
runtimes=${RUNTIMES-v0.23.3 v0.24.1 v0.25.0}
servers=${SERVERS-1.31.4 1.32.3 1.33.4 1.34.3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

on_server() {
	local assets
	assets=$(KUBEBUILDER_ASSETS='' "$root/hack/assets.sh" "$1")
	KUBEBUILDER_ASSETS=$assets "${@:2}"
}

for runtime in $runtimes; do
	cp -R "$root/testdata/project" "$work/$runtime"
	cd "$work/$runtime"
	# Everything else, the Go version too, then follows from controller-runtime.
	printf 'module example.com/demo\n\ngo 1.25.0\n' >go.mod
	go get "sigs.k8s.io/controller-runtime@$runtime"
	go mod tidy
	"$root/bin/kubebuilder-ssa" edit --ssa
	for server in $servers; do
		echo "== controller-runtime $runtime, kube-apiserver $server"
		on_server "$server" go test -count=1 ./internal/controller
	done
done

cd "$root"
for server in $servers; do
	echo "== pkg/apply and the claims, kube-apiserver $server"
	on_server "$server" go test -count=1 ./pkg/apply ./test/claims
done
