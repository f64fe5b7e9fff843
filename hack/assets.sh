#!/usr/bin/env bash
# Prints a folder that holds kube-apiserver, kube-controller-manager, kubectl and etcd of the given version.
# It is KUBEBUILDER_ASSETS if that is set. Otherwise they are fetched or built once, into bin/.
set -euo pipefail
version=$1
setup_envtest=v0.25.3
last_packaged=1.34.3 # conda-forge has no later one
hack=$(cd "$(dirname "$0")" && pwd)
bin=${hack%/hack}/bin
dir=$bin/k8s-$version

if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
	echo "$KUBEBUILDER_ASSETS"
	exit
fi
if [ ! -e "$dir/complete" ]; then
	rm -rf "$dir"
	if [ "$(cut -d. -f2 <<<"$version")" -gt "$(cut -d. -f2 <<<"$last_packaged")" ]; then
		packaged=$("$0" $last_packaged)
		mkdir -p "$dir/bin"
		ln -s "$packaged/etcd" "$packaged/kubectl" "$dir/bin"
		echo "Building Kubernetes $version (about 20 minutes of CPU)" >&2
		"$hack/build-kubernetes.sh" "$version" "$dir/bin" >&2
	elif command -v micromamba >/dev/null; then
		echo "Fetching Kubernetes $version from conda-forge" >&2
		micromamba create --quiet --yes --prefix "$dir" --channel conda-forge \
			"kubernetes-server=$version" "kubernetes-client=$version" etcd >&2
	else
		echo "Fetching Kubernetes ${version%.*} with setup-envtest" >&2
		GOBIN=$bin go install sigs.k8s.io/controller-runtime/tools/setup-envtest@$setup_envtest
		fetched=$("$bin/setup-envtest" use "${version%.*}" --bin-dir "$bin/envtest" -p path)
		mkdir -p "$dir/bin"
		cp "$fetched"/* "$dir/bin"
		# setup-envtest has no kube-controller-manager, and Kubernetes publishes one for Linux only.
		manager=$dir/bin/kube-controller-manager
		if curl -fsSL -o "$manager" "https://dl.k8s.io/release/v$version/bin/$(go env GOOS)/$(go env GOARCH)/kube-controller-manager"; then
			chmod +x "$manager"
		else
			echo "There is no kube-controller-manager, so the tests of deletion will fail; micromamba can fetch one" >&2
		fi
	fi
	touch "$dir/complete"
fi
echo "$dir/bin"
