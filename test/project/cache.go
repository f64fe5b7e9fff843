package project

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// CachePage is the manual's page that makes the operator of testdata/cache.
const CachePage = "docs/stateful-operator.md"

// ScaffoldCache takes the steps of that page, in an empty folder.
func (p *Project) ScaffoldCache() error {
	page, err := os.ReadFile(filepath.Join(Root, CachePage))
	if err != nil {
		return err
	}
	commands := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(page))[1]
	if err := p.scaffoldWithFiles(strings.ReplaceAll(commands, "\\\n", ""), "testdata/cache"); err != nil {
		return err
	}
	return p.Replace("api/v1/cache_types.go", `type CacheStatus struct {\n`, "${0}\t// primary names the pod that takes writes.\n\t// +optional\n\tPrimary string `json:\"primary,omitempty\"`\n\n")
}

// ScaffoldExtendedCache makes an operator with many kinds of child: a migration Job, a ClusterRoleBinding, an optional ServiceMonitor,
// a Secret that it refers to, and a pod template that users can extend.
func (p *Project) ScaffoldExtendedCache() error {
	const commands = `kubebuilder-ssa init --domain example.com --repo example.com/demo --project-name demo
kubebuilder-ssa create api --group data --version v1 --kind Cache --resource --controller --ssa --owns ` +
		"StatefulSet,PersistentVolumeClaim,Service,Secret,ServiceAccount,Job,ClusterRoleBinding"
	if err := p.scaffoldWithFiles(commands, "test/project/testdata/extended"); err != nil {
		return err
	}
	return os.Remove(p.Path("internal/controller/cache_controller_test.go"))
}

// scaffoldWithFiles runs commands, and copies a folder of this repository over the result. The folder has the spec of the kind Cache.
func (p *Project) scaffoldWithFiles(commands, folder string) error {
	for line := range strings.Lines(commands) {
		if _, err := p.Run(line); err != nil {
			return err
		}
	}
	if _, err := p.Run("cp -R", filepath.Join(Root, folder)+"/.", "."); err != nil {
		return err
	}
	return p.Replace("api/v1/cache_types.go", `(?s)// CacheSpec defines.*?\n}\n\n|\t"k8s.io/apimachinery/pkg/api/resource"\n`, "")
}

// Replace replaces each match of a regular expression in a file.
func (p *Project) Replace(file, pattern, replacement string) error {
	text, err := os.ReadFile(p.Path(file))
	if err != nil {
		return err
	}
	return os.WriteFile(p.Path(file), regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement)), 0o644)
}
