package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// source is what is read from a chart's folder.
type source struct {
	name     string
	defaults manifests.Map
	comments map[string]string // by key
	// templates has the text of all of them, in which values are compared with words.
	templates string
}

func readSource(dir string) (*source, error) {
	metadata, err := readValues(filepath.Join(dir, "Chart.yaml"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s is not a folder with a Chart.yaml; `helm pull --untar` gives one", dir)
	} else if err != nil {
		return nil, err
	}
	s := &source{name: manifests.TextAt(metadata, "name"), defaults: manifests.Map{}, comments: map[string]string{}}
	for _, dependency := range manifests.AsList(metadata["dependencies"]) {
		if err := s.addDependency(dir, dependency); err != nil {
			return nil, err
		}
	}
	if text, err := manifests.ReadFile(filepath.Join(dir, "values.yaml")); err == nil {
		if err := s.addDefaults(text, nil); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains("/"+name, "/templates/") {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			s.templates += string(text) + "\n"
		}
		return err
	})
}

func (s *source) addDependency(dir string, dependency manifests.Value) error {
	name := manifests.TextAt(dependency, "name")
	entries, _ := os.ReadDir(filepath.Join(dir, "charts")) // Without the folder, the dependency is missing.
	archive := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `(-v?\d.*\.tgz)?$`)
	i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return archive.MatchString(entry.Name()) })
	if i < 0 {
		return fmt.Errorf("the dependency %s is not in the chart's folder; run `helm dependency build %s`", name, dir)
	}
	text, err := runHelm("", "show", "values", filepath.Join(dir, "charts", entries[i].Name()))
	if err != nil {
		return err
	}
	return s.addDefaults(manifests.Source{Name: name, Text: text}, manifests.Path{cmp.Or(manifests.TextAt(dependency, "alias"), name)})
}

func (s *source) addDefaults(text manifests.Source, under manifests.Path) error {
	values, tree, err := parseValues(text)
	s.defaults = merged(s.defaults, nested(under, values))
	s.addComments(tree, under)
	return err
}

func (s *source) addComments(node *yamlv3.Node, path manifests.Path) {
	for i := 0; node.Kind == yamlv3.MappingNode && i+1 < len(node.Content); i += 2 {
		name, value := node.Content[i], node.Content[i+1]
		at := path.With(name.Value)
		if comment := description(cmp.Or(name.HeadComment, value.LineComment, name.LineComment)); comment != "" {
			s.comments[strings.Join(at, ".")] = comment
		}
		s.addComments(value, at)
	}
}

var (
	commentStart = regexp.MustCompile(`^#+ ?(-- ?|@param \S+ )?`)
	// A line of an example in YAML, or of a tool that makes documentation.
	notProse = regexp.MustCompile(`^(\s+\S|- |@|[a-z][\w./-]*:( \S+)?$|[-=#*]+$)`)
)

// description returns the prose in a comment's last paragraph, since those above may belong to the key before.
func description(comment string) string {
	paragraphs := strings.Split(strings.TrimSpace(comment), "\n\n")
	var words []string
	for line := range strings.Lines(paragraphs[len(paragraphs)-1]) {
		if line = commentStart.ReplaceAllString(strings.TrimSpace(line), ""); !notProse.MatchString(line) {
			words = append(words, strings.Fields(line)...)
		}
	}
	return strings.Join(words, " ")
}

// wordsFor returns the values that the templates compare a key with.
func (s *source) wordsFor(path manifests.Path) (words []manifests.Value) {
	name := "." + strings.Join(path[max(len(path)-2, 0):], ".")
	operand := `\(?(?:(?:int|lower|toString) )?\(?[\w$.]*` + regexp.QuoteMeta(name) + `(?: \| \w+)?\)*`
	if !strings.Contains(s.templates, name) {
		return nil
	}
	comparison := regexp.MustCompile(`\b(?:eq|ne|contains) (?:` + operand + ` "([\w.-]+)"|"([\w.-]+)" ` + operand + `)`)
	for _, match := range comparison.FindAllStringSubmatch(s.templates, -1) {
		words = appendNew(words, match[1]+match[2])
	}
	return words
}

var capability = regexp.MustCompile(`APIVersions\.Has "([\w./-]+)"`)

// askedAPIs returns the third parties' APIs that the chart asks a cluster for. Their objects are skipped where they
// are absent. OpenShift's are left out, since charts take them for a sign to change other objects.
func (s *source) askedAPIs() (apis []string) {
	for _, match := range capability.FindAllStringSubmatch(s.templates, -1) {
		if group, _, _ := strings.Cut(match[1], "/"); strings.Contains(group, ".") && !strings.HasSuffix(group, ".openshift.io") {
			apis = append(apis, match[1])
		}
	}
	return apis
}
