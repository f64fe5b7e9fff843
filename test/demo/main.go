package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

const (
	deployment = "deployment/application-sample"
	podSummary = `-o=jsonpath=replicas={.spec.replicas} images={.spec.template.spec.containers[*].image}{"\n"}`
)

func main() {
	logf.SetLogger(logr.Discard()) // or controller-runtime prints a stack trace after a slow first build
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

// demo runs steps until one fails.
type demo struct {
	ctx     context.Context
	project *project.Project
	err     error
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "kubebuilder-ssa-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	d := &demo{ctx: ctx, project: &project.Project{Dir: dir}}

	d.say("Scaffolding and building an operator (a few minutes the first time)")
	d.do("kubebuilder-ssa init --domain example.com --repo example.com/demo --project-name demo")
	d.do("kubebuilder-ssa create api --group apps --version v1 --kind Application --resource --controller " +
		"--ssa --owns Deployment,Service,ConfigMap")
	d.do("make manifests")
	if d.err != nil {
		return d.err
	}
	server, err := cluster.Start(d.project.Path("config/crd/bases"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	d.project.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "KUBECACHEDIR=" + d.project.Path("bin/cache")}
	operator, err := d.project.Deploy(server, io.Discard)
	if err != nil {
		return err
	}
	defer operator.Close()
	if err := operator.Start(); err != nil {
		return err
	}

	d.show()
	d.restart(operator)
	d.restore(operator)
	d.diff()
	d.upgrade(server, operator)
	return d.err
}

func (d *demo) show() {
	d.say("Someone creates an Application. No pod runs here yet, so it does not become Ready")
	d.kubectl("apply", "-f", "config/samples/apps_v1_application.yaml")
	d.await("type: Ready", "application/application-sample", "-o=yaml")
	d.kubectl("get", "application/application-sample",
		"-o=custom-columns=READY:.status.conditions[0].status,REASON:.status.conditions[0].reason,MESSAGE:.status.conditions[0].message")

	d.say("Someone scales the Deployment and adds a sidecar")
	d.kubectl("scale", deployment, "--replicas=3")
	d.kubectl("patch", deployment, "-p", `{"spec":{"template":{"spec":{"containers":[{"name":"proxy","image":"envoy"}]}}}}`)

	d.say("Someone edits the operator's image. It is restored, and the other changes stay")
	d.kubectl("set", "image", deployment, "app=busybox")
	d.await("nginx", deployment, podSummary)
	d.kubectl("get", deployment, podSummary)
	d.await("FieldsTakenBack", "events")
	d.kubectl("get", "events", "--field-selector=reason=FieldsTakenBack", "-o=custom-columns=MESSAGE:.message")

	d.say("Who owns which field of the Deployment")
	if d.err == nil {
		d.err = printOwners(d.get(deployment))
	}
}

// restore does as a backup tool does: it makes each object again with a new UID and no owner references.
func (d *demo) restore(operator *project.Operator) {
	d.say("The cluster is lost, and restored from a backup")
	operator.Kill()
	backup := &unstructured.UnstructuredList{}
	backup.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("List"))
	for _, kind := range []string{"application", "configmap", "service", "deployment"} {
		obj := d.get(kind + "/application-sample")
		for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
			unstructured.RemoveNestedField(obj.Object, "metadata", field)
		}
		backup.Items = append(backup.Items, *obj)
	}
	data, err := backup.MarshalJSON()
	d.err = errors.Join(d.err, err, os.WriteFile(d.project.Path("bin/backup.json"), data, 0o600))
	d.kubectl("delete", "-f", "bin/backup.json")
	d.kubectl("create", "-f", "bin/backup.json", "--field-manager=backup-tool")
	spec := d.get(deployment).Object["spec"]

	d.say("The operator takes its children back, and changes nothing in their specs")
	d.err = errors.Join(d.err, operator.Start())
	d.await("Application", deployment, "-o=jsonpath={.metadata.ownerReferences}")
	d.kubectl("get", "configmap/application-sample", "service/application-sample", deployment,
		"-o=custom-columns=KIND:.kind,CONTROLLED BY:.metadata.ownerReferences[0].name")
	d.kubectl("get", deployment, podSummary)
	if !reflect.DeepEqual(spec, d.get(deployment).Object["spec"]) {
		d.err = errors.Join(d.err, errors.New("the Deployment's spec has changed"))
	}
}

func (d *demo) diff() {
	d.say("The author changes a builder, and asks what the new code would do. The old operator still runs")
	fmt.Println(`+ WithEnv(corev1ac.EnvVar().WithName("LOG_LEVEL").WithValue("debug")).`)
	d.err = errors.Join(d.err, d.project.Replace("internal/controller/application_children.go", `WithName\("app"\)\.`,
		`${0}WithEnv(corev1ac.EnvVar().WithName("LOG_LEVEL").WithValue("debug")).`))
	if d.err != nil {
		return
	}
	fmt.Println("$ make diff")
	output, _ := d.project.Command("make", "--silent", "diff").Output() // which fails when there are changes
	if fmt.Print(string(output)); !strings.Contains(string(output), "1 to change, 1 rolling pods. Errors: 0") {
		d.err = errors.New("the diff does not show the change")
	}
}

func (d *demo) restart(operator *project.Operator) {
	d.say("The operator restarts")
	if d.err != nil {
		return
	}
	operator.Kill()
	operator.Reset()
	d.err = operator.Start()
	time.Sleep(5 * time.Second)
	fmt.Printf("In 5 seconds it made %d reads and %d writes.\n",
		len(operator.Requests())-len(operator.Writes()), len(operator.Writes()))
}

func (d *demo) say(text string) {
	if d.err = errors.Join(d.err, d.ctx.Err()); d.err == nil {
		fmt.Printf("\n== %s\n", text)
	}
}

func (d *demo) do(line string) {
	if d.err == nil {
		fmt.Println("$", line)
		_, d.err = d.project.Run(line)
	}
}

func (d *demo) kubectl(args ...string) {
	if d.err == nil {
		fmt.Println("$ kubectl", strings.Split(strings.Join(args, " "), " -o=")[0])
		output, err := d.project.Command(cluster.Tool("kubectl"), args...).CombinedOutput()
		fmt.Print(string(output))
		d.err = err
	}
}

func (d *demo) get(name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if d.err == nil {
		output, err := d.project.Command(cluster.Tool("kubectl"), "get", name, "-o=json", "--show-managed-fields").Output()
		d.err = errors.Join(err, obj.UnmarshalJSON(output))
	}
	return obj
}

// await waits until `kubectl get` prints text.
func (d *demo) await(text string, args ...string) {
	if d.err != nil {
		return
	}
	d.err = wait.PollUntilContextTimeout(d.ctx, 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		output, err := d.project.Command(cluster.Tool("kubectl"), append([]string{"get"}, args...)...).Output()
		return strings.Contains(string(output), text), err
	})
}
