#!/usr/bin/env bash
# Builds kube-apiserver and kube-controller-manager of the given version into a folder, from Go's module of Kubernetes.
set -euo pipefail
version=$1
out=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GOWORK=off

go mod init kubernetes-tools
# Kubernetes replaces its staging modules with folders that its module leaves out. Each is also published by itself.
gomod=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$version")
for module in $(sed -n 's|^[[:space:]]*\(k8s.io/[a-z-]*\) => ./staging/.*|\1|p' "$gomod"); do
	go mod edit -replace "$module=$module@v0.${version#1.}"
done
go mod edit -require "k8s.io/kubernetes@v$version"

# Without its version, a server turns on the features of no release.
stamp=k8s.io/component-base/version
minor=${version#1.}
CGO_ENABLED=0 GOGC=400 go build -mod=mod -o "$out/" -gcflags=all=-dwarf=false \
	-ldflags "-s -w -X $stamp.gitVersion=v$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=${minor%.*}" \
	k8s.io/kubernetes/cmd/kube-apiserver k8s.io/kubernetes/cmd/kube-controller-manager
