package projectfile

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// Name is the name of the file.
const Name = "PROJECT"

// Header is what a PROJECT file of any version says of the whole project.
type Header struct {
	Version     string
	Layout      yaml.Node // one plugin, or a list
	ProjectName string    `yaml:"projectName"`
	Domain      string
}

// ReadHeader returns the zero Header if there is no such file.
func ReadHeader(files afero.Fs) (header Header, err error) {
	text, err := textfile.Read(files, Name)
	if errors.Is(err, fs.ErrNotExist) {
		return header, nil
	} else if err == nil {
		err = yaml.Unmarshal([]byte(text), &header)
	}
	if err != nil {
		return header, fmt.Errorf("%s: %w", Name, err)
	}
	return header, nil
}

// IsGoV4 reports whether today's kubebuilder keeps the file. Another tool may refuse what we would add to it.
func (h Header) IsGoV4() bool {
	return h.Version == "3" && slices.ContainsFunc(append(h.Layout.Content, &h.Layout), func(plugin *yaml.Node) bool {
		return strings.HasSuffix(plugin.Value, "go.kubebuilder.io/v4") || plugin.Value == "go/v4"
	})
}

// MarkSSA sets `ssa: true` on a resource, which tells kubebuilder that the kind has apply configurations.
func MarkSSA(files afero.Fs, gvk resource.GVK) error {
	return textfile.Edit(files, Name, func(text string) (string, error) {
		// YAML counts these as line breaks too, so its positions would not be ours.
		if strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
			return "", errors.New("a line ends in a lone CR or a Unicode line separator; save the file with LF or CRLF")
		}
		var project struct {
			Resources []struct {
				Group, Version, Kind string
				API                  yaml.Node
			}
		}
		if err := yaml.Unmarshal([]byte(text), &project); err != nil {
			return "", err
		}
		lines := strings.SplitAfter(text, "\n")
		for _, res := range project.Resources {
			entries := res.API.Content
			if res.Group != gvk.Group || res.Version != gvk.Version || res.Kind != gvk.Kind || len(entries) == 0 {
				continue
			}
			insert := func(at *yaml.Node, remove int, text string) {
				line := []rune(lines[at.Line-1])
				lines[at.Line-1] = string(line[:at.Column-1]) + text + string(line[at.Column-1+remove:])
			}
			last := entries[len(entries)-2]
			switch i := slices.IndexFunc(entries, func(node *yaml.Node) bool { return node.Value == "ssa" }); {
			case i >= 0:
				insert(entries[i+1], len(entries[i+1].Value), "true")
			case res.API.Style == yaml.FlowStyle:
				insert(last, 0, "ssa: true, ")
			default:
				lines[last.Line-1] = fmt.Sprintf("%s\n%*sssa: true\n", strings.TrimSuffix(lines[last.Line-1], "\n"), last.Column-1, "")
			}
		}
		return strings.Join(lines, ""), nil
	})
}

// SetPlugin gives a plugin's entry the value that it has in cfg. Comments outside that entry stay.
func SetPlugin(files afero.Fs, cfg config.Config, key string) error {
	return textfile.Edit(files, Name, func(text string) (string, error) {
		var stored, wanted yaml.Node
		data, err := cfg.MarshalYAML()
		if err := errors.Join(err, yaml.Unmarshal(data, &wanted), yaml.Unmarshal([]byte(text), &stored)); err != nil {
			return "", err
		}
		*member(member(stored.Content[0], "plugins"), key) = *member(member(wanted.Content[0], "plugins"), key)
		var out strings.Builder
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		err = errors.Join(encoder.Encode(&stored), encoder.Close())
		return out.String(), err
	})
}

// member returns the value of a key of a map, which it adds if there is none.
func member(fields *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(fields.Content); i += 2 {
		if fields.Content[i].Value == key {
			return fields.Content[i+1]
		}
	}
	fields.Kind, fields.Tag, fields.Value = yaml.MappingNode, "", ""
	fields.Content = append(fields.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{})
	return fields.Content[len(fields.Content)-1]
}
