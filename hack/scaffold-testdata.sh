#!/usr/bin/env bash
# Scaffolds the project that testdata/project holds, into the given folder.
set -euo pipefail
cli=$(cd "$(dirname "$0")/.." && pwd)/bin/kubebuilder-ssa
mkdir -p "$1"
cd "$1"

# Without a licence there is no year in the files, so they do not go stale each January.
"$cli" init --domain example.com --repo example.com/demo --project-name demo --license none
"$cli" create api --group apps --version v1 --kind Application --resource --controller \
	--ssa --owns Deployment,Service,ConfigMap
make manifests
rm -rf bin
