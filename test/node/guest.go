package node

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// serverInGuest is where the guest finds the API server. QEMU lets it reach nothing else.
const serverInGuest = "10.0.2.100:6443"

// Boot starts the guest, which joins the cluster as the node "guest". It has the files of a folder at /test, and Boot adds
// kubeconfigs to those: admin.kubeconfig, and operator.kubeconfig for a scaffold's role. Each boot starts from the same disk.
func Boot(server *cluster.Cluster, files string, console io.Writer) (stop func(), err error) {
	if err := writeCredentials(server, files); err != nil {
		return nil, err
	}
	filesDisk := files + ".disk"
	if output, err := exec.Command("mke2fs", "-q", "-t", "ext4", "-d", files, filesDisk, "512M").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("mke2fs: %w: %s", err, output)
	}
	address, err := url.Parse(server.Admin.Host)
	if err != nil {
		return nil, err
	}

	// The processor is emulated, so that the test needs no access to the host's virtualization.
	qemu := exec.Command("qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "4G",
		"-kernel", "kernel", "-initrd", "initrd", "-append", "root=/dev/vda init=/init console=ttyS0 net.ifnames=0 mitigations=off no_timer_check loglevel=4 panic=-1",
		"-snapshot", "-drive", "if=virtio,format=raw,file=disk", "-drive", "if=virtio,format=raw,file="+filesDisk,
		"-nic", fmt.Sprintf("user,model=virtio-net-pci,restrict=on,guestfwd=tcp:%s-cmd:socat STDIO TCP:127.0.0.1:%s", serverInGuest, address.Port()))
	qemu.Dir = filepath.Join(project.Root, "bin", "node")
	qemu.Stdout, qemu.Stderr = console, console
	if err := qemu.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = qemu.Process.Kill()
		_ = qemu.Wait() // This reports the kill.
	}, nil
}

func writeCredentials(server *cluster.Cluster, dir string) (err error) {
	admin := server.Admin
	files := map[string][]byte{"ca.crt": admin.CAData, "admin.crt": admin.CertData, "admin.key": admin.KeyData}
	for name, impersonated := range map[string]string{"admin.kubeconfig": "", "operator.kubeconfig": "manager-role"} {
		files[name], err = clientcmd.Write(clientcmdapi.Config{
			CurrentContext: "test",
			Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
			Clusters: map[string]*clientcmdapi.Cluster{
				"test": {Server: "https://" + serverInGuest, TLSServerName: "localhost", CertificateAuthorityData: admin.CAData},
			},
			AuthInfos: map[string]*clientcmdapi.AuthInfo{
				"test": {ClientCertificateData: admin.CertData, ClientKeyData: admin.KeyData, Impersonate: impersonated},
			},
		})
		if err != nil {
			return err
		}
	}
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	return err
}
