package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits are some ten times what the largest public bundles need.
const (
	maxBytes = 128 << 20
	maxDepth = 256
	// maxAliasNodes is how many values the aliases of one input may stand for.
	maxAliasNodes = 1_000_000
)

var (
	errTooDeep  = fmt.Errorf("nested more than %d levels deep, which is past the limit", maxDepth)
	errTemplate = errors.New("unrendered template")

	// templateAction is a "{{" that is in no quotes and no comment.
	templateAction = regexp.MustCompile(`(?m)^[^"'#\n]*\{[{%]`)
	tabIndent      = regexp.MustCompile(`(?m)^ *\t`)
	jsonEscape     = regexp.MustCompile(`\\(?:u[dD][89a-fA-F]|.)`)
	looksLikeKind  = regexp.MustCompile(`(?m)^[\s{]*"?apiVersion"?:`)
)

// readManifests checks each document as it is read, so that a large bundle is never in memory as a tree.
func (r *run) readManifests(file string, in io.Reader, named bool) error {
	src, err := io.ReadAll(io.LimitReader(in, maxBytes+1))
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if len(src) > maxBytes {
		return fmt.Errorf("%s: larger than %d MiB, which is past the limit", file, maxBytes>>20)
	}
	r.sources[file] = src

	size := &measure{}
	for decoder := yaml.NewDecoder(bytes.NewReader(jsonAsYAML(src))); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
			return fmt.Errorf("%s: %w", file, errTooDeep)
		case err != nil && templateAction.Match(src):
			r.Summary.Templates++
			return nil
		case err != nil && !named && !looksLikeKind.Match(src):
			r.Summary.NotKubernetes++
			return nil
		case err != nil && tabIndent.Match(src):
			return fmt.Errorf("%s: %w (YAML cannot be indented with tabs)", file, err)
		case err != nil:
			return fmt.Errorf("%s: %w", file, err)
		}
		switch err := size.walk(&document, 0, false); {
		case errors.Is(err, errTemplate):
			r.Summary.Templates++
		case err != nil:
			return fmt.Errorf("%s:%d: %w", file, document.Line, err)
		case len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null":
			r.readObject(file, document.Content[0])
		}
	}
}

// jsonAsYAML mends where JSON is not YAML, and keeps the lines: a stream of values, an escaped
// slash, and an escaped surrogate, whose value no rule reads. Anything else is returned as it is.
func jsonAsYAML(src []byte) []byte {
	body := bytes.TrimPrefix(src, []byte("\uFEFF"))
	var out []byte
	decoder := json.NewDecoder(bytes.NewReader(body))
	for from := 0; decoder.More(); from = int(decoder.InputOffset()) {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return src
		}
		if out = append(out, body[from:int(decoder.InputOffset())-len(value)]...); from > 0 {
			out = append(out, "--- "...)
		}
		out = append(out, jsonEscape.ReplaceAllFunc(value, func(escape []byte) []byte {
			if escape[1] == '/' {
				return escape[1:]
			} else if len(escape) > 2 {
				return []byte{'\\', 'u', '2', escape[3]}
			}
			return escape
		})...)
	}
	return append(out, body[decoder.InputOffset():]...)
}

// measure holds a document to the limits before any rule follows its aliases.
type measure struct{ aliasNodes int }

func (m *measure) walk(node *yaml.Node, depth int, aliased bool) error {
	if aliased {
		m.aliasNodes++
	}
	switch {
	case depth > maxDepth: // which an anchor that holds itself is too
		return errTooDeep
	case m.aliasNodes > maxAliasNodes:
		return fmt.Errorf("aliases expand to more than %d values, which is past the limit", maxAliasNodes)
	case node.Kind == yaml.AliasNode:
		return m.walk(node.Alias, depth, true)
	}
	for i, child := range node.Content {
		// `name: {{ .Name }}` is valid YAML: a map whose key is a map.
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.MappingNode {
			return errTemplate
		}
		if err := m.walk(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}
