package simulation

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/cluster"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

// Lab is what all histories share: the built operator, and a cluster in which each has a namespace.
type Lab struct {
	// Workers is how many parents an operator reconciles at a time.
	Workers int

	project       *project.Project
	rules         []rbacv1.PolicyRule
	server        *cluster.Cluster
	admin         client.Client
	stopWorkloads func()
}

// NewLab scaffolds the operator into an empty folder with the given command, and starts the cluster.
func NewLab(dir, command string) (*Lab, error) {
	lab := &Lab{project: &project.Project{Dir: dir}}
	if err := lab.buildOperator(command); err != nil {
		return nil, err
	}
	var err error
	if lab.server, err = cluster.Start(lab.project.Path("config/crd/bases")); err != nil {
		return nil, err
	}
	if lab.admin, err = client.New(lab.server.Admin, client.Options{}); err != nil {
		return nil, errors.Join(err, lab.server.Stop())
	}
	if lab.stopWorkloads, err = lab.server.StartWorkloads(io.Discard); err != nil {
		return nil, errors.Join(err, lab.server.Stop())
	}
	return lab, nil
}

// Close stops the cluster.
func (lab *Lab) Close() error {
	lab.stopWorkloads()
	return lab.server.Stop()
}

func (lab *Lab) buildOperator(command string) error {
	const controller = "internal/controller/database_controller.go"
	p := lab.project
	for _, line := range []string{
		command + " init --domain example.com --repo example.com/demo --project-name demo --namespaced",
		command + " create api --group data --version v1 --kind Database --resource --controller --make=false --ssa --migrate-from helm " +
			"--owns StatefulSet,PersistentVolumeClaim,Service,Service=headless,Secret,ConfigMap,Job --overrides",
		"cp " + filepath.Join(project.Root, "test/simulation/testdata/builds.go") + " internal/controller",
	} {
		if _, err := p.Run(line); err != nil {
			return err
		}
	}
	if err := errors.Join(
		p.Replace(controller, `databaseChildren\(`, "childrenOfBuild("),
		p.Replace(controller, `(?s)\t// Ownership is forced.*?\n\n`,
			"err := func() error {\nif err := buildError(); err != nil {\nreturn err\n}\n${0}return err\n}()\n"),
		p.Replace(controller, `Named\("database"\)\.`, "${0}\nWithOptions(workerOptions())."),
		// The CRD sets no bounds on this field, as on many that authors add.
		p.Replace("api/v1/database_types.go", `type DatabaseSpec struct {`, "${0}\nWeight int32 `json:\"weight,omitempty\"`\n"),
	); err != nil {
		return err
	}
	for _, line := range []string{"make manifests generate", "go build -o bin/manager cmd/main.go"} {
		if _, err := p.Run(line); err != nil {
			return err
		}
	}
	text, err := os.ReadFile(p.Path("config/rbac/role.yaml"))
	if err != nil {
		return err
	}
	var role rbacv1.Role
	err = yaml.Unmarshal(text, &role)
	lab.rules = role.Rules
	return err
}
