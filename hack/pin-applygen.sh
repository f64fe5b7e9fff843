#!/usr/bin/env bash
# Writes pkg/applygen/gen.mod and gen.sum, which pin the copied generator to the versions in go.mod.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$root"/pkg/applygen/*.go "$root"/go.mod "$root"/go.sum "$work"
cd "$work"
rm -f ./*_test.go
go mod edit -module applygen
GOWORK=off go mod tidy
cp go.mod "$root/pkg/applygen/gen.mod"
cp go.sum "$root/pkg/applygen/gen.sum"
