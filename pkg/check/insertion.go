package check

import (
	"errors"
	"fmt"
	"hash/maphash"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
)

// insertion adds a key to an item of a list, beside one that it has.
type insertion struct {
	place        // of that key
	flow, quoted bool
	key, value   string

	list    portList
	refusal string // why it is not to be made
}

func insertBeside(mapping *yaml.Node, neighbour, key, value string) *insertion {
	mapping = resolved(mapping)
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if at, held := mapping.Content[i], mapping.Content[i+1]; at.Value == neighbour && held.Line == at.Line {
			return &insertion{
				place: place{at.Line, at.Column}, key: key, value: value,
				flow: mapping.Style&yaml.FlowStyle != 0, quoted: at.Style == yaml.DoubleQuotedStyle,
			}
		}
	}
	return &insertion{refusal: fmt.Sprintf("`%s` and its value are not on one line of this item", neighbour)}
}

func (i *insertion) pair() string {
	if i.quoted {
		return fmt.Sprintf("%q: %q", i.key, i.value)
	}
	return i.key + ": " + i.value
}

var errLayout = errors.New("the file's layout does not allow a safe edit")

// insertAll takes insertions in the order of their places, and changes no byte of src.
// It makes sure that the result reads as src does, plus the new keys.
func insertAll(src []byte, insertions []*insertion) ([]byte, error) {
	want, _ := checksum(src)
	for _, add := range insertions {
		want += hashNode(yaml.ScalarNode, add.key) + hashNode(yaml.ScalarNode, add.value)
	}
	fixed, number, lineBreak := make([]byte, 0, len(src)+64*len(insertions)), 0, []byte("\n")
	for line := range yamlLines(src) {
		end := len(line) - yamldoc.BreakLength(line)
		if end < len(line) && line[end] < utf8.RuneSelf {
			lineBreak = line[end:]
		}
		copied, column := 0, 1
		for number++; len(insertions) > 0 && insertions[0].line == number; insertions = insertions[1:] {
			add, at := insertions[0], copied
			if !add.flow {
				fixed = fmt.Appendf(fixed, "%s%s%*s%s", line[copied:end], lineBreak, add.column-1, "", add.pair())
				copied = end
				continue
			}
			for ; column < add.column && at < end; column++ {
				_, size := utf8.DecodeRune(line[at:])
				at += size
			}
			fixed, copied = fmt.Appendf(fixed, "%s%s, ", line[copied:at], add.pair()), at
		}
		fixed = append(fixed, line[copied:]...)
	}
	if got, err := checksum(fixed); err != nil || got != want {
		return nil, errLayout
	}
	return fixed, nil
}

// checksum adds up the hashes of all nodes.
func checksum(src []byte) (sum uint64, err error) {
	var add func([]*yaml.Node)
	add = func(nodes []*yaml.Node) {
		for _, node := range nodes {
			sum += hashNode(node.Kind, node.Value)
			add(node.Content)
		}
	}
	for doc := range documents(src) {
		roots, err := doc.parse()
		if err != nil {
			return sum, err
		}
		add(roots)
	}
	return sum, nil
}

var seed = maphash.MakeSeed()

func hashNode(kind yaml.Kind, value string) uint64 { return maphash.String(seed, value) ^ uint64(kind) }
