package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/test/project"
)

const (
	initDemo       = " init --domain example.com --repo example.com/demo --project-name demo"
	application    = " create api --group apps --version v1 --kind Application --resource --controller"
	applicationAC  = "api/v1/applyconfiguration/api/v1/application.go"
	applicationAPI = "api/v1/application_types.go"
)

var (
	scratch    string
	repository = folder{&project.Project{Dir: project.Root}}
	golden     = folder{&project.Project{Dir: repository.Path("testdata/project")}}
)

// slow marks the specs that `make test-slow` runs, and CI has no time for.
var slow = Label("slow")

func TestE2E(t *testing.T) {
	scratch = t.TempDir()
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	logf.SetLogger(GinkgoLogr)
	RunSpecs(t, "e2e")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// withTools returns a PATH on which a command finds helm and kubebuilder.
func withTools() string {
	return "PATH=" + filepath.Join(project.Root, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
}

// folder is a project whose methods fail the spec.
type folder struct{ *project.Project }

func emptyFolder() folder {
	return folder{&project.Project{Dir: must(os.MkdirTemp(scratch, "project-"))}}
}

// Projects that many specs start from are scaffolded once, and copied.
var (
	initialized = template(emptyFolder, "kubebuilder-ssa"+initDemo)
	stock       = template(initialized, "kubebuilder"+application, "make manifests")
	withSSA     = template(initialized, "kubebuilder-ssa"+application+" --ssa", "make manifests")
)

func template(from func() folder, commands ...string) func() folder {
	original := sync.OnceValue(func() folder {
		f := from()
		for _, command := range commands {
			f.run(command)
		}
		return f
	})
	return func() folder { return original().clone() }
}

// clone leaves out bin/, as git would.
func (f folder) clone() folder {
	clone := emptyFolder()
	for path, text := range f.files() {
		clone.write(path, text)
	}
	return clone
}

func (f folder) run(line string, args ...string) string {
	GinkgoHelper()
	return must(f.Run(line, args...))
}

// refuse expects a command to fail with one message, and to change nothing. It returns the output.
func (f folder) refuse(line string, args ...string) string {
	GinkgoHelper()
	before, paths := f.files(), f.paths()
	output, err := f.Run(line, args...)
	Expect(err).To(HaveOccurred(), output)
	Expect(strings.Count(output, "Error:")).To(Equal(1), output)
	Expect(output).NotTo(Or(ContainSubstring("goroutine "), ContainSubstring("Usage:")))
	Expect(differences(before, f.files())).To(BeEmpty())
	Expect(f.paths()).To(Equal(paths))
	return output
}

func (f folder) files() map[string]string {
	GinkgoHelper()
	return must(f.Files())
}

// paths includes folders, and bin/.
func (f folder) paths() (paths []string) {
	GinkgoHelper()
	Expect(filepath.WalkDir(f.Dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})).To(Succeed())
	return paths
}

func (f folder) read(path string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(f.Path(path))))
}

func (f folder) write(path, text string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(f.Path(path)), 0o755)).To(Succeed())
	Expect(os.WriteFile(f.Path(path), []byte(text), 0o644)).To(Succeed())
}

func (f folder) replace(path, old, replacement string) {
	GinkgoHelper()
	Expect(f.read(path)).To(ContainSubstring(old))
	f.write(path, strings.ReplaceAll(f.read(path), old, replacement))
}

// replaceEverywhere changes the files that have old.
func (f folder) replaceEverywhere(old, replacement string) {
	GinkgoHelper()
	for path, text := range f.files() {
		if strings.Contains(text, old) {
			f.replace(path, old, replacement)
		}
	}
}

func (f folder) remove(paths ...string) {
	GinkgoHelper()
	for _, path := range paths {
		Expect(os.RemoveAll(f.Path(path))).To(Succeed())
	}
}

func (f folder) move(from, to string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(f.Path(to)), 0o755)).To(Succeed())
	Expect(os.Rename(f.Path(from), f.Path(to))).To(Succeed())
}

// lint uses the project's own configuration, less the one plugin that has to be built from GitHub.
func (f folder) lint() {
	GinkgoHelper()
	plugin := regexp.MustCompile(`(?m)^    - logcheck\n|^    custom:\n(      .*\n)*`)
	f.write("bin/golangci.yml", plugin.ReplaceAllString(f.read(".golangci.yml"), ""))
	f.move("bin/golangci.yml", ".golangci.offline.yml")
	defer f.remove(".golangci.offline.yml")
	f.run("golangci-lint run --config .golangci.offline.yml")
}

// differences lists the paths whose text differs, or that only one side has.
func differences(a, b map[string]string) (paths []string) {
	both := maps.Clone(a)
	maps.Copy(both, b)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		textA, inA := a[path]
		if textB, inB := b[path]; textA != textB || inA != inB {
			paths = append(paths, path)
		}
	}
	return paths
}
