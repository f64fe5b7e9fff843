package check

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// portList is what a patch can tell of the list that a fix is in.
type portList struct {
	kind, name string // the kind is empty if objects of several share the list
	repeats    bool   // two ports have one number
}

// interference says what in the kustomizations may act differently once the ports have a protocol, if anything.
func (l portList) interference(builders []*kustomization) string {
	var merge string // a strategic merge patch of the kind
	for _, k := range builders {
		if step := l.unknownStep(k); step != "" {
			return relative(k.file) + " has " + step
		}
		for _, p := range k.patches {
			roots, err := p.roots()
			if err != nil {
				return p.name + " cannot be read"
			}
			for _, root := range roots {
				isMerge := !is(root, yaml.SequenceNode)
				switch {
				case !p.mayTarget(root, l.kind):
				case isMerge && l.isIn(root), !isMerge && slices.ContainsFunc(items(root), readsProtocol):
					return fmt.Sprintf("%s depends on the protocol of such ports; add it here and there together", p.name)
				case isMerge:
					merge = p.name
				default: // a JSON patch finds items by their index, but may give two the same number
					l.repeats = l.repeats || l.isIn(root)
				}
			}
		}
	}
	// A merge does so even in a list that it does not name.
	if merge != "" && l.repeats {
		return merge + " joins two ports of the same number if one has no protocol"
	}
	return ""
}

func (l portList) unknownStep(k *kustomization) string {
	if len(k.field("transformers")) > 0 {
		return "transformers"
	}
	for _, component := range k.field("components") {
		if _, err := os.Stat(k.path(text(component))); err != nil {
			return "a component that is not on this disk"
		}
	}
	for _, replacement := range k.field("replacements") {
		roots, err := []*yaml.Node{replacement}, error(nil)
		if path := text(get(replacement, "path")); path != "" {
			roots, err = parseFile(k.path(path))
		}
		if err != nil || slices.ContainsFunc(roots, l.isIn) {
			return "replacements that may read or write ports"
		}
	}
	return ""
}

// isIn reports whether the list's name is a key, or a step of a path, anywhere in a node.
func (l portList) isIn(node *yaml.Node) bool {
	steps := strings.FieldsFunc(text(node), func(r rune) bool { return r == '.' || r == '/' })
	return slices.Contains(steps, l.name) || slices.ContainsFunc(resolved(node).Content, l.isIn)
}

// readsProtocol reports whether an operation of a JSON patch may see one.
func readsProtocol(op *yaml.Node) bool {
	return get(op, "from") != nil || strings.HasSuffix(text(get(op, "path")), "/protocol") ||
		text(get(op, "op")) == "test" && !is(get(op, "value"), yaml.ScalarNode)
}

func (p patch) roots() ([]*yaml.Node, error) {
	if p.file != "" {
		return parseFile(p.file)
	}
	return parseAll([]byte(p.inline))
}

// mayTarget goes by kind and not by name, which other layers may change.
func (p patch) mayTarget(root *yaml.Node, kind string) bool {
	pattern := text(get(root, "kind"))
	if p.target != nil {
		pattern = text(get(p.target, "kind"))
	}
	matches, err := regexp.MatchString("^(?:"+pattern+")$", kind)
	return matches || err != nil || pattern == "" || kind == "" || strings.HasSuffix(pattern, "List")
}

func parseFile(path string) ([]*yaml.Node, error) {
	src, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseAll(src)
}
