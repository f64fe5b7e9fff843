package manifests

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
)

const (
	// StandardInput is the path that stands for it.
	StandardInput = "-"

	maxBytes   = 16 << 20
	maxObjects = 500
)

// Source is the text of one file.
type Source struct{ Name, Text string }

// Read reads a file, the YAML and JSON files below a folder, or the standard input.
func Read(path string) ([]Source, error) {
	if path == StandardInput {
		source, err := readStandardInput()
		return []Source{source}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		source, err := ReadFile(path)
		return []Source{source}, err
	}
	var sources []Source
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.Name() == "Chart.yaml":
			return fmt.Errorf("%s is a chart; give it to --chart, or pipe `helm template` to --from -", filepath.Join(path, filepath.Dir(name)))
		case strings.HasPrefix(entry.Name(), "kustomization."):
			return fmt.Errorf("%s is a kustomization; pipe `kustomize build` to --from -", filepath.Join(path, filepath.Dir(name)))
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") ||
			!slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		source, err := ReadFile(filepath.Join(path, name))
		sources = append(sources, source)
		return err
	})
	return sources, err
}

// readStandardInput may be called twice, since a chain may have the plugin twice.
var readStandardInput = sync.OnceValues(func() (Source, error) { return readSource("stdin", os.Stdin) })

// ReadFile returns the text of one, however an editor saved it.
func ReadFile(path string) (Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return Source{}, err
	}
	source, err := readSource(path, file)
	return source, errors.Join(err, file.Close())
}

func readSource(name string, from io.Reader) (Source, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return Source{}, fmt.Errorf("%s: %w", name, err)
	case len(data) > maxBytes:
		return Source{}, fmt.Errorf("%s: larger than %d MiB, which is past the limit", name, maxBytes>>20)
	case !utf8.Valid(data):
		return Source{}, fmt.Errorf("%s: not UTF-8; save it in that encoding", name)
	}
	return Source{name, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))}, nil
}

var (
	lineNumber = regexp.MustCompile(`.*yaml: (?:line (\d+): )?`)
	action     = regexp.MustCompile(`\{\{-?\s*(?:\.(?:Values|Release|Chart)\b|include ")`)
)

// parse gives each value the meaning that kubectl does, so 0755 is octal and "yes" is true.
func parse(source Source) (objects []*Object, err error) {
	for before, data := range yamldoc.Split([]byte(source.Text)) {
		text := strings.TrimPrefix(string(data), "---")
		doc := document{file: source.Name, first: before + 1, tree: &yaml.Node{}}
		if root := (yaml.Node{}); yaml.Unmarshal([]byte(text), &root) == nil && len(root.Content) > 0 {
			doc.tree = root.Content[0] // which gives lines, and nothing else
		}
		for decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), len(text)+1); ; {
			var raw json.RawMessage
			var value Value
			if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, doc.syntaxError(text, err)
			} else if raw == nil || utiljson.Unmarshal(raw, &value) != nil || value == nil {
				continue // an empty document
			}
			found, err := doc.objectsIn(value, nil)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

func (d document) syntaxError(text string, err error) error {
	if before, _, found := strings.Cut(text, "{{"); found && (action.MatchString(text) || strings.Contains(err.Error(), "map key")) {
		return fmt.Errorf("%s:%d: this is a template; render it first, as with `helm template`", d.file, d.first+strings.Count(before, "\n"))
	}
	line, message := 1, err.Error()
	if match := lineNumber.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	return fmt.Errorf("%s:%d: not valid YAML or JSON: %s", d.file, d.first+max(line, 1)-1, message)
}

// objectsIn takes an object, a List, or a bare array.
func (d document) objectsIn(value Value, within Path) (objects []*Object, err error) {
	if items, hasItems := AsMap(value)["items"]; hasItems && strings.HasSuffix(TextAt(value, "kind"), "List") {
		return d.objectsIn(AsList(items), within.With("items"))
	} else if items, isList := value.(List); isList {
		for i, item := range items {
			found, err := d.objectsIn(item, within.With(strconv.Itoa(i)))
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		return objects, nil
	}

	o := &Object{Content: AsMap(value), document: d, within: within, label: "a document"}
	gvk := o.GroupVersionKind()
	if gvk.Version == "" || gvk.Kind == "" {
		return nil, o.Errorf(nil, "it has no apiVersion or no kind, so it is not a Kubernetes object")
	}
	o.label = strings.TrimSpace(gvk.Kind + " " + o.Name())
	mapTexts(o.Content, nil, func(path Path, text string, _ bool) string {
		if strings.ContainsFunc(text, IsReserved) {
			err = o.Errorf(path, "it has one of U+FDD0 to U+FDD3, which are not characters, or one of the private plane 15")
		} else if action.MatchString(text) && !o.is("ConfigMap", "Secret") { // which may hold another program's templates
			err = o.Errorf(path, "this is a template; render it first, as with `helm template`")
		}
		return text
	})
	return []*Object{o}, err
}
