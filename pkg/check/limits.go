package check

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Together these keep the check of an input within 1 GB.
const (
	maxBytes         = 128 << 20
	maxDocumentBytes = 32 << 20
	// maxEntries is how many keys, list items and comments a document may have. Each takes up to 400 bytes in a tree.
	maxEntries = 1_000_000
	maxDepth   = 256
	// maxAliasNodes is how many values the aliases of one input may stand for.
	maxAliasNodes = 1_000_000
	// maxFields is how many the CRDs of one input may declare. They are kept to the end.
	maxFields   = 500_000
	maxFindings = 100_000
)

var (
	errTooLarge      = fmt.Errorf("larger than %d MiB, which is past the limit", maxBytes>>20)
	errLargeDocument = fmt.Errorf("one document has more than %d MiB or about %d entries, which is past the limit; "+
		"split it into several", maxDocumentBytes>>20, maxEntries)
	errTooDeep      = fmt.Errorf("nested more than %d levels deep, which is past the limit", maxDepth)
	errManyAliases  = fmt.Errorf("aliases expand to more than %d values, which is past the limit", maxAliasNodes)
	errManyFindings = fmt.Errorf("more than %d findings, which is past the limit", maxFindings)
	errManyFields   = fmt.Errorf("its CRDs have more than %d fields, which is past the limit", maxFields)
	errTemplate     = errors.New("unrendered template")
)

// checkSize counts the signs that can start an entry, since the parser has no limit of its own.
func (d document) checkSize() error {
	if len(d.text) <= maxEntries {
		return nil
	}
	entries := 0
	for i, b := range d.text {
		switch b {
		case ':', ',', '[', '?', '#':
			entries++
		case '-':
			if i+1 < len(d.text) && (d.text[i+1] <= ' ' || d.text[i+1] >= 0x80) {
				entries++
			}
		}
	}
	if entries > maxEntries || len(d.text) > maxDocumentBytes {
		return errLargeDocument
	}
	return nil
}

// place is where a node starts in its input.
type place struct{ line, column int }

// aliases holds an input to the limits before any rule follows its aliases, and notes what they lead to.
type aliases struct {
	nodes int
	uses  map[place]int // how often each mapping is reached through an alias
}

func (a *aliases) expand(node *yaml.Node, depth int, aliased bool) error {
	if aliased {
		a.nodes++
	}
	switch {
	case depth > maxDepth: // which an anchor that holds itself is too
		return errTooDeep
	case a.nodes > maxAliasNodes:
		return errManyAliases
	case node.Kind == yaml.AliasNode:
		return a.expand(node.Alias, depth, true)
	case node.Kind == yaml.MappingNode && aliased:
		a.uses[place{node.Line, node.Column}]++
	}
	for i, child := range node.Content {
		// `name: {{ .Name }}` is valid YAML: a map whose key is a map.
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.MappingNode {
			return errTemplate
		}
		if err := a.expand(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}
