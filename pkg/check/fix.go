package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/spf13/afero"
	"go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

// insertion adds a key to a mapping, beside one that it has.
type insertion struct {
	line, column int // of that key
	flow, quoted bool
	key, value   string
}

// insertBeside returns nil unless the mapping itself has the key, with a value on the same line.
func insertBeside(mapping *yaml.Node, neighbour, key, value string) *insertion {
	mapping = resolved(mapping)
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if at, held := mapping.Content[i], mapping.Content[i+1]; at.Value == neighbour && held.Line == at.Line {
			return &insertion{at.Line, at.Column, mapping.Style&yaml.FlowStyle != 0, at.Style == yaml.DoubleQuotedStyle, key, value}
		}
	}
	return nil
}

func (r *run) fix() {
	byFile := map[string][]insertion{}
	for _, finding := range r.Findings {
		if finding.insertion != nil {
			byFile[finding.File] = append(byFile[finding.File], *finding.insertion)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		fixed, err := insertAll(r.sources[file], byFile[file])
		if err == nil {
			err = atomicfile.Write(afero.NewOsFs(), file, fixed, 0o644)
		}
		if err != nil {
			r.fail(fmt.Errorf("%s: not fixed: %w", file, err))
			continue
		}
		before := len(r.Findings)
		r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.File == file && f.insertion != nil })
		r.Summary.Fixed += before - len(r.Findings)
		// What is left is reported where it now stands.
		for i, finding := range r.Findings {
			for _, added := range byFile[file] {
				if finding.File == file && !added.flow && added.line < finding.Line {
					r.Findings[i].Line++
				}
			}
		}
	}
}

var errLayout = errors.New("the file's layout does not allow a safe edit")

// insertAll changes no byte of src. It makes sure that the result reads as src does, plus the new keys.
func insertAll(src []byte, insertions []insertion) ([]byte, error) {
	if !utf8.Valid(src) {
		return nil, errors.New("the file is not UTF-8")
	}
	body := bytes.TrimPrefix(src, []byte("\uFEFF"))
	text := splitLines(body)
	slices.SortFunc(insertions, func(a, b insertion) int { return cmp.Or(b.line-a.line, b.column-a.column) })
	insertions = slices.Compact(insertions)
	for _, add := range insertions {
		if add.line > len(text) || add.column > utf8.RuneCount(text[add.line-1]) {
			return nil, errLayout
		}
		line, pair := text[add.line-1], add.key+": "+add.value
		if add.quoted {
			pair = fmt.Sprintf("%q: %q", add.key, add.value)
		}
		content, ending := bytes.TrimRight(line, "\r\n"), "\n"
		if bytes.Contains(text[0], []byte("\r\n")) {
			ending = "\r\n"
		}
		if add.flow {
			at := len(string([]rune(string(line))[:add.column-1]))
			text[add.line-1] = slices.Concat(line[:at], []byte(pair+", "), line[at:])
		} else {
			text[add.line-1] = slices.Concat(content, fmt.Appendf(nil, "%s%*s%s", ending, add.column-1, "", pair), line[len(content):])
		}
	}
	fixed := slices.Concat(src[:len(src)-len(body)], bytes.Join(text, nil))

	before, _ := scalars(src)
	after, err := scalars(fixed)
	for _, add := range insertions {
		before[add.key]++
		before[add.value]++
	}
	if err != nil || !maps.Equal(before, after) {
		return nil, errLayout
	}
	return fixed, nil
}

// scalars counts each key and value.
func scalars(src []byte) (map[string]int, error) {
	counts := map[string]int{}
	var count func(*yaml.Node)
	count = func(node *yaml.Node) {
		if node.Kind == yaml.ScalarNode {
			counts[node.Value]++
		}
		for _, child := range node.Content {
			count(child)
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(src)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return counts, nil
		} else if err != nil {
			return counts, err
		}
		count(&document)
	}
}
