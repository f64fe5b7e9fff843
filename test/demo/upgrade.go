package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// upgrade ships a build whose pods cannot start, and then goes back.
func (d *demo) upgrade(server *cluster.Cluster, operator *project.Operator) {
	if d.say("Pods start to run, and there are six Applications"); d.err != nil {
		return
	}
	stop, err := server.StartWorkloads(io.Discard)
	if d.err = err; err != nil {
		return
	}
	defer stop()
	sample, err := os.ReadFile(d.project.Path("config/samples/apps_v1_application.yaml"))
	var more []byte
	for i := range 5 {
		more = fmt.Appendf(more, "---\n%s", bytes.ReplaceAll(sample, []byte("application-sample"), fmt.Append(nil, "shop-", i)))
	}
	d.err = errors.Join(err, os.WriteFile(d.project.Path("bin/more.yaml"), more, 0o600))
	d.kubectl("create", "-f", "bin/more.yaml")
	const readiness = `-o=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`
	allTrue := strings.TrimSpace(strings.Repeat("True ", 6))
	d.await(allTrue, "applications", readiness)

	ship := func(old, replacement string) {
		d.err = errors.Join(d.err, d.project.Replace("internal/controller/application_children.go", old, replacement))
		d.do("go build -o bin/next ./cmd")
		if operator.Kill(); d.err == nil {
			d.err = errors.Join(os.Rename(d.project.Path("bin/next"), d.project.Path("bin/manager")), operator.Start())
		}
	}
	d.say("A new build has an image that does not exist. It reaches one Application, and stops")
	const broken = `WithImage("` + node.MissingImage + `")`
	ship(`WithEnv\(.*LOG_LEVEL.*?\)\)\.(?s:(.*?))WithImage\([^)]*\)`, "${1}"+broken)
	d.await("ImagePullBackOff", "applications")
	time.Sleep(2 * time.Second)
	d.kubectl("get", "applications")

	d.say("The old build is deployed again, which heals that one")
	ship(regexp.QuoteMeta(broken), "WithImage(application.Spec.Image)")
	d.await(allTrue, "applications", readiness)
	d.await(allTrue, "applications", `-o=jsonpath={.items[*].status.conditions[?(@.type=="UpToDate")].status}`)
	d.kubectl("get", "applications")
}
