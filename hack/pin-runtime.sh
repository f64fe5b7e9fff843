#!/usr/bin/env bash
# Writes pkg/apply/module.mod and module.sum, which `runtime export` gives its module. They have what apply imports, at the oldest versions that it supports.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$root"
module=$(go list -m)
find pkg/apply -name '*.go' ! -name '*_test.go' | tar -cf - -T - | tar -C "$work" -xf -
cd "$work"
export GOWORK=off
printf 'module %s\n\ngo 1.25.0\n' "$module" >go.mod
go get sigs.k8s.io/controller-runtime@v0.23.0
go mod tidy
go mod edit -module runtime
cp go.mod "$root/pkg/apply/module.mod"
cp go.sum "$root/pkg/apply/module.sum"
