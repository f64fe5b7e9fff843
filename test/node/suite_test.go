package node

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// These are the guest's images.
const (
	redisImage    = "node.invalid/redis:1"
	crashingImage = "node.invalid/crashing:1"
	deafImage     = "node.invalid/idle:1"
)

var (
	ctx    = context.Background()
	server *cluster.Cluster
	admin  client.Client
	// scaffold is the stateful scaffold, and cache the operator of the manual.
	scaffold, cache *project.Project
)

func TestNode(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(8 * time.Minute)
	SetDefaultEventuallyPollingInterval(time.Second)
	SetDefaultConsistentlyPollingInterval(time.Second)
	logf.SetLogger(GinkgoLogr)
	RunSpecs(t, "node")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = BeforeSuite(func() {
	scaffold, cache = &project.Project{Dir: GinkgoT().TempDir()}, &project.Project{Dir: GinkgoT().TempDir()}
	must(scaffold.Run("kubebuilder-ssa init --domain example.com --repo example.com/demo --project-name demo"))
	must(scaffold.Run("kubebuilder-ssa create api --group data --version v1 --kind Database --resource --controller --ssa " +
		"--owns StatefulSet,PersistentVolumeClaim,Service,Secret,ConfigMap"))
	must(scaffold.Run("make manifests"))
	Expect(cache.ScaffoldCache()).To(Succeed())
	must(cache.Run("make manifests generate"))

	// The cache's operator talks to its pods, so it runs in the guest. The other runs here.
	files := filepath.Join(GinkgoT().TempDir(), "files")
	Expect(os.Mkdir(files, 0o755)).To(Succeed())
	forGuest := []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64"}
	must((&project.Project{Dir: cache.Dir, Env: forGuest}).Run("go build -o", filepath.Join(files, "manager"), "./cmd"))
	must((&project.Project{Dir: project.Root, Env: forGuest}).Run("go build -o", files, "./test/node/client"))

	server = must(cluster.Start(scaffold.Path("config/crd/bases"), cache.Path("config/crd/bases")))
	DeferCleanup(server.Stop)
	admin = must(client.New(server.Admin, client.Options{}))
	DeferCleanup(must(server.StartComponent(io.Discard, "kube-controller-manager", "--node-monitor-grace-period=10m")))
	DeferCleanup(must(server.StartComponent(io.Discard, "kube-scheduler")))
	addVolumes()
	DeferCleanup(must(Boot(server, files, GinkgoWriter)))
	Eventually(kubectl).WithArguments("get nodes").Should(MatchRegexp(`guest +Ready`))
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		AddReportEntry("the cluster", kubectl("get pods,statefulsets,databases,caches,events -o wide"))
	}
})

// addVolumes offers the guest's folders as local volumes, which belong to root as those of a storage driver do.
func addVolumes() {
	kubectl("create -f -", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/no-provisioner,
  metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`)
	var volumes []string
	for i := 1; i <= 40; i++ {
		volumes = append(volumes, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: local-%d}, spec: {
  storageClassName: local, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /volumes/%[1]d},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}}}`, i))
	}
	kubectl("create -f -", volumes...)
}

func kubectl(line string, documents ...string) string {
	GinkgoHelper()
	cmd := scaffold.Command(cluster.Tool("kubectl"), append(strings.Fields(line), "--kubeconfig", server.Kubeconfig, "--cache-dir", scaffold.Path("bin"))...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader("---\n"+strings.Join(documents, "\n---\n")), &stderr
	output, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), stderr.String())
	return string(output)
}

func podNamed(name string) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	return pod, admin.Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, pod)
}

// outputOf waits for a pod to end, and returns its termination message.
func outputOf(name string) string {
	GinkgoHelper()
	Eventually(podNamed).WithArguments(name).Should(HaveField("Status.Phase", BeElementOf(corev1.PodSucceeded, corev1.PodFailed)))
	exit := must(podNamed(name)).Status.ContainerStatuses[0].State.Terminated
	Expect(exit.ExitCode).To(BeZero(), exit.Message)
	return strings.TrimSpace(exit.Message)
}

// redis gives a command to the first member of a parent, from a pod that has that parent's password.
func redis(parent, command string) string {
	GinkgoHelper()
	address := must(podNamed(parent + "-0")).Status.PodIP
	name := kubectl("create -o jsonpath={.metadata.name} -f -", fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {generateName: cli-}, spec: {
  restartPolicy: Never, containers: [{name: cli, image: %q, envFrom: [{secretRef: {name: %s}}], terminationMessagePolicy: FallbackToLogsOnError,
  command: [sh, -c, 'REDISCLI_AUTH=$password redis-cli -h %s %s >/dev/termination-log']}]}}`, redisImage, parent, address, command))
	return outputOf(name)
}
