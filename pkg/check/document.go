package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
)

// document is a part of an input that is parsed alone, as kubectl does, so that only one tree is in memory at a time.
type document struct {
	text         []byte
	line, column int // how many come before it
	isJSON       bool
}

// documents splits an input into JSON values, or else at each "---".
func documents(src []byte) iter.Seq[document] {
	if bytes.IndexAny(bytes.TrimSpace(src), "{[") == 0 && (json.Valid(src) || splitJSON(src, func(document) bool { return true })) {
		return func(yield func(document) bool) { splitJSON(src, yield) }
	}
	return func(yield func(document) bool) {
		for line, text := range yamldoc.Split(src) {
			if !yield(document{text: text, line: line}) {
				return
			}
		}
	}
}

// splitJSON reports whether it came to the end of src.
func splitJSON(src []byte, yield func(document) bool) bool {
	next, read := document{isJSON: true}, 0
	advance := func(to int) {
		for line := range yamlLines(src[read:to]) {
			if next.column += utf8.RuneCount(line); yamldoc.BreakLength(line) > 0 {
				next.line, next.column = next.line+1, 0
			}
		}
		read = to
	}
	isOne := json.Valid(src) // which, unlike a decoder, makes no copy
	for decoder, end := json.NewDecoder(bytes.NewReader(src)), 0; ; {
		start := len(src) - len(bytes.TrimLeft(src[end:], " \t\r\n"))
		switch {
		case start == len(src):
			return true
		case isOne:
			end = len(src)
		case decoder.Decode(new(anyJSON)) != nil:
			return false
		default:
			end = int(decoder.InputOffset())
		}
		advance(start)
		if next.text = bytes.TrimSpace(src[start:end]); !yield(next) {
			return false
		}
	}
}

// anyJSON takes a value and keeps nothing.
type anyJSON struct{}

func (anyJSON) UnmarshalJSON([]byte) error { return nil }

// parse returns the roots, of which there may be none, with their places in the whole input.
func (d document) parse() ([]*yaml.Node, error) {
	if err := d.checkSize(); err != nil {
		return nil, err
	}
	src := d.text
	if d.isJSON {
		src = jsonAsYAML(src)
	}
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(src)); ; {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		d.shift(&parsed)
		roots = append(roots, parsed.Content...)
	}
}

func (d document) shift(node *yaml.Node) {
	if node.Line == 1 {
		node.Column += d.column
	}
	node.Line += d.line
	for _, child := range node.Content {
		d.shift(child)
	}
}

// jsonAsYAML rewrites the escapes that the YAML parser lacks, and moves no token: that of a slash, and that
// of a surrogate, whose value no rule reads.
func jsonAsYAML(src []byte) []byte {
	if !bytes.Contains(src, []byte(`\`)) {
		return src
	}
	out, dropped := make([]byte, 0, len(src)), 0
	for i := 0; i < len(src); i++ {
		switch {
		case src[i] == '"':
			for out = append(out, '"'); dropped > 0; dropped-- {
				out = append(out, ' ')
			}
		case src[i] != '\\':
			out = append(out, src[i])
		case src[i+1] == '/':
			dropped++
		case src[i+1] == 'u' && src[i+2]|0x20 == 'd' && src[i+3] >= '8':
			out, i = append(out, `\u2`...), i+2
		default:
			out, i = append(out, src[i:i+2]...), i+1
		}
	}
	return out
}
