package override

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Patch has the fields of apply.Patch, which documents them.
type Patch struct{ Kind, Name, Text string }

// patch is one of the two sorts, unless it is empty or has an error.
type patch struct {
	Patch
	index      int
	merge      content.Map
	operations jsonpatch.Patch
	err        error
}

func (p patch) String() string { return fmt.Sprintf("patches[%d]", p.index) }

func parse(index int, stated Patch) patch {
	p := patch{Patch: stated, index: index}
	value, err := decodeYAML(stated.Text)
	if err != nil || value == nil {
		p.err = err
		return p
	}
	data, _ := json.Marshal(value) // It was decoded from JSON.
	switch {
	case len(data) > maxExpansion:
		p.err = fmt.Errorf("it expands to more than %d bytes", maxExpansion)
	case content.AsMap(value) != nil:
		p.merge = content.AsMap(value)
		if p.merge["apiVersion"] != nil && p.merge["kind"] != nil { // kustomize requires a name in such a patch, and goes by the target.
			delete(content.AsMap(p.merge["metadata"]), "name")
		}
	case content.AsList(value) != nil:
		p.operations, p.err = jsonpatch.DecodePatch(data)
	default:
		p.err = errors.New("it must be an object, for a strategic merge patch, or a list of operations, for a JSON patch")
	}
	return p
}

// decodeYAML returns the only document that is not empty, or nil.
func decodeYAML(text string) (only content.Value, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return only, nil
		}
		if err != nil {
			return nil, err
		}
		var value content.Value
		if err := utilyaml.UnmarshalStrict(document, &value); err != nil {
			return nil, err
		}
		if value != nil && only != nil {
			return nil, errors.New("it has several YAML documents; make a patch of each")
		}
		if value != nil {
			only = value
		}
	}
}

func (p patch) matches(t server.Target) bool {
	return p.Kind == t.GVK.Kind && (p.Name == "" || p.Name == t.Name)
}

// checkTarget fails if the patch matches none of the children.
func (p patch) checkTarget(children []server.Target) error {
	if slices.ContainsFunc(children, p.matches) {
		return nil
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = child.GVK.Kind + " " + child.Name
	}
	target := strings.TrimSpace(p.Kind + " " + p.Name)
	return fmt.Errorf("%s matches no child: it is for %s, and the children are %s", p, target, strings.Join(names, ", "))
}

// apply may change obj.
func (p patch) apply(c Child, obj content.Map) (content.Map, error) {
	if p.operations != nil {
		return applyOperations(c, obj, p.operations)
	}
	merged, err := mergeMap(obj, p.merge, "", schemaOf(c))
	if merged == nil && err == nil {
		return nil, errors.New("a patch cannot delete a child")
	}
	return merged, err
}
