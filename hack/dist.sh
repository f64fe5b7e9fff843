#!/usr/bin/env bash
# Builds an archive for each OS/ARCH that it is given, and their checksums, into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty)}
rm -rf dist
mkdir dist

for platform in "$@"; do
	name=kubebuilder-ssa_${version}_${platform/\//_}
	echo "Building $name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -o "dist/$name/" \
		-ldflags "-s -w -X $(go list -m)/cmd/kubebuilder-ssa/internal/cli.version=$version" ./cmd/kubebuilder-ssa
	cp -R LICENSE README.md CHANGELOG.md docs "dist/$name"
	tar -cf - testdata/cache | tar -xf - -C "dist/$name" # The manual links to its example.
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done
cd dist
shasum -a 256 -- *.tar.gz >checksums.txt
