package override

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// maxExpansion is the number of bytes that a patch may grow to, through YAML's aliases or the operation copy.
const maxExpansion = 256 << 10

// applyOperations applies a JSON patch. It may change obj.
func applyOperations(c Child, obj content.Map, operations jsonpatch.Patch) (patched content.Map, err error) {
	for _, operation := range operations {
		// With these, a value could be moved to where its reader needs no right to Secrets, or be guessed.
		if c.isSecret() && slices.Contains([]string{"copy", "move", "test"}, operation.Kind()) {
			return nil, fmt.Errorf("the operation %s would read the Secret", operation.Kind())
		}
		path, _ := operation.Path() // DecodePatch has checked that there is one.
		if pointer, err := content.ParsePointer(path); err == nil && operation.Kind() == "add" {
			makeWay(obj, pointer)
		}
	}
	// The library panics on some tests of null, and a user's patch must not end the reconcile.
	defer func() {
		if recover() != nil {
			patched, err = nil, errors.New("an operation has no value, or compares with null")
		}
	}()
	options := jsonpatch.NewApplyOptions()
	options.AccumulatedCopySizeLimit = maxExpansion
	data, _ := json.Marshal(obj) // It was decoded from JSON.
	if data, err = operations.ApplyWithOptions(data, options); err != nil {
		return nil, err
	}
	if err := utiljson.Unmarshal(data, &patched); err != nil {
		return nil, err
	}
	dropNulls(patched)
	return patched, nil
}

// makeWay adds the maps and the list that a new value is to be in, since a user cannot see whether the builder sets the
// first annotation, or env. The library's option for that also fills a list up to any index, which takes minutes for a large one.
func makeWay(value content.Value, pointer content.Pointer) {
	for i, step := range pointer[:len(pointer)-1] {
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(content.AsList(value)) {
			value = content.AsList(value)[index]
			continue
		}
		members, next := content.AsMap(value), pointer[i+1]
		if members == nil {
			return
		}
		if members[step] == nil {
			members[step] = content.Map{}
			if _, err := strconv.Atoi(next); err == nil || next == "-" {
				members[step] = content.List{}
			}
		}
		value = members[step]
	}
}

// dropNulls makes null remove a field, as it does in a strategic merge patch.
func dropNulls(value content.Value) {
	members := content.AsMap(value)
	for name, member := range members {
		if member == nil {
			delete(members, name)
		}
		dropNulls(member)
	}
	for _, item := range content.AsList(value) {
		dropNulls(item)
	}
}
