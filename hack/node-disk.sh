#!/usr/bin/env bash
# Builds the disk, the kernel and the initial RAM disk of the guest that test/node boots, unless the folder has them already.
# It takes the kubelet and kube-proxy from KUBEBUILDER_ASSETS, and all else from Debian. It must run as root.
set -euo pipefail
shopt -s nullglob
dir=$1
repository=$(cd "$(dirname "$0")/.." && pwd)
guest=$repository/test/node/guest
packages=(linux-image-cloud-amd64 kmod mount iproute2 iptables conntrack containerd runc containernetworking-plugins
	dnsmasq-base curl jq busybox-static redis-server)

need() {
	if ! command -v "$1" >/dev/null; then
		echo "$1 is missing: install $2" >&2
		exit 1
	fi
}
need qemu-system-x86_64 "Debian's package qemu-system-x86"
need socat "Debian's package socat"
need mke2fs "Debian's package e2fsprogs"
need mmdebstrap "Debian's package mmdebstrap"
for program in kubelet kube-proxy kube-scheduler; do
	need "$KUBEBUILDER_ASSETS/$program" "micromamba, with which make fetches conda-forge's package kubernetes-server"
done

# copy_program puts one of the guest's programs into the images, with the libraries that it loads.
copy_program() {
	local library
	chroot "$root" cp -L "/usr/bin/$1" /layer/bin/
	for library in $(chroot "$root" ldd "/usr/bin/$1" | grep -o '/[^ ]*'); do
		chroot "$root" cp -L --parents "$library" /layer
	done
}

# pack_images writes an archive for containerd. The images share one layer, and each runs the script of its name.
pack_images() {
	local archive=$dir/archive entries=() digest script name
	mkdir -p "$archive" "$root/layer/bin"
	cp "$root/bin/busybox" "$guest"/images/* "$root/layer/bin"
	for name in sh sleep grep; do ln -s busybox "$root/layer/bin/$name"; done
	copy_program redis-server
	copy_program redis-cli
	tar -C "$root/layer" -cf "$archive/layer.tar" .
	digest=$(sha256sum <"$archive/layer.tar")
	for script in "$guest"/images/*; do
		name=${script##*/}
		printf '{"os": "linux", "architecture": "amd64", "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]},
			"config": {"User": "1001", "Env": ["PATH=/bin"], "Cmd": ["%s"]}}' "${digest%% *}" "$name" >"$archive/$name.json"
		entries+=("{\"Config\": \"$name.json\", \"RepoTags\": [\"node.invalid/$name:1\"], \"Layers\": [\"layer.tar\"]}")
	done
	(IFS=, && echo "[${entries[*]}]") >"$archive/manifest.json"
	(cd "$archive" && tar -cf "$root/images.tar" -- *)
	rm -r "$archive" "$root/layer"
}

inputs=$(find "$0" "$guest" "$KUBEBUILDER_ASSETS/kubelet" -type f -exec cksum {} + | cksum)
if [ "$(cat "$dir/complete" 2>/dev/null)" = "$inputs" ]; then
	exit
fi
if [ "$(id -u)" != 0 ]; then
	echo "Only root can build the guest's disk" >&2
	exit 1
fi

echo "Building the guest's disk (a few minutes)"
# mmdebstrap mounts /proc and /dev in the tree. So that is outside the repository, where no tool walks, and the mounts are private.
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
rm -rf "$dir"
mkdir -p "$dir"
chmod 755 "$root"
unshare --mount mmdebstrap --quiet --variant=essential --include="${packages[*]}" bookworm "$root" /etc/apt/sources.list.d/debian*.sources
cp -R "$guest/init" "$guest/etc" "$root"
cp "$KUBEBUILDER_ASSETS/kubelet" "$KUBEBUILDER_ASSETS/kube-proxy" "$root/usr/bin"
pack_images
mv "$root"/boot/vmlinuz-* "$dir/kernel"
mv "$root"/boot/initrd.img-* "$dir/initrd"
mke2fs -q -t ext4 -d "$root" "$dir/disk" 4G
echo "$inputs" >"$dir/complete"
