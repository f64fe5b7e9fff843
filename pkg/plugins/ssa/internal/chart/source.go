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
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// source is what is read from a chart's folder.
type source struct {
	name, appVersion string
	defaults         manifests.Map
	comments         map[string]string // by key
	files            files
	// templates has the text of all of them, in which values are compared with words.
	templates string
	// actions are the parts of that text between braces.
	actions []string
	// names are those by which they may read a field, and hashed are those under which they write a hash.
	names  sets.Set[string]
	hashed []string
	// words are the longer ones in the templates and the defaults.
	words sets.Set[string]
}

func readSource(dir string) (*source, error) {
	metadata, err := readValues(filepath.Join(dir, "Chart.yaml"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s is not a folder with a Chart.yaml; `helm pull --untar` gives one", dir)
	} else if err != nil {
		return nil, err
	}
	s := &source{name: manifests.TextAt(metadata, "name"), appVersion: manifests.TextAt(metadata, "appVersion"),
		defaults: manifests.Map{}, comments: map[string]string{}}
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
	return s, s.readTemplates(dir)
}

var (
	action    = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	fieldName = regexp.MustCompile(`\.(\w+)|"([^"]+)"`)
	hashLine  = regexp.MustCompile(`(?m)^\s*["']?([\w./-]+)["']?:.*\b(?:sha1|sha256|sha512|adler32)sum\b`)
)

func (s *source) readTemplates(dir string) (err error) {
	if s.files, err = readFiles(dir); err != nil {
		return err
	}
	var text strings.Builder
	for _, name := range s.files.templates() {
		text.Write(s.files[name])
		text.WriteString("\n")
	}
	s.templates, s.names = text.String(), sets.New[string]()
	s.words = sets.New(longWord.FindAllString(s.templates+manifests.Signature(s.defaults), -1)...)
	s.actions = action.FindAllString(s.templates, -1)
	for _, code := range s.actions {
		for _, match := range fieldName.FindAllStringSubmatch(code, -1) {
			s.names.Insert(match[1] + match[2])
		}
	}
	for _, match := range hashLine.FindAllStringSubmatch(s.templates, -1) {
		s.hashed = append(s.hashed, match[1])
	}
	return nil
}

// filesWith returns the templates that have a pattern.
func (s *source) filesWith(pattern *regexp.Regexp) (names []string) {
	for _, name := range s.files.templates() {
		if pattern.Match(s.files[name]) {
			names = append(names, name)
		}
	}
	return names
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
	test := regexp.MustCompile(`\b(?:eq|ne|contains|has) (?:` + operand + ` "([\w.-]+)"|"([\w.-]+)" ` + operand + `)`)
	for _, match := range test.FindAllStringSubmatch(s.templates, -1) {
		words = appendNew(words, match[1]+match[2])
	}
	return words
}
