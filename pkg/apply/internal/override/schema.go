package override

import (
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// mapSchema says how the lists within a map are merged.
type mapSchema interface {
	member(name string) mapSchema
	list(name string) listSchema
}

// listSchema has neither keys nor isSet for a list that a patch replaces.
type listSchema struct {
	item mapSchema
	// keys tell the items apart. Each has its default, or nil. A space parts the names on the way to a nested one.
	keys  content.Map
	isSet bool
	// isGuessed is true if the list is to be merged by name, provided that its items have names.
	isGuessed bool
}

func schemaOf(c Child) mapSchema {
	if obj, err := clientgoscheme.Scheme.New(c.GVK); err == nil {
		fields, _ := strategicpatch.NewPatchMetaFromStruct(obj) // Each of these kinds is a struct.
		return goType{fields}
	}
	if c.Schema == nil {
		return guessed{}
	}
	return openAPI(c.Schema)
}

// goType is the schema of a built-in kind, which has the merge keys that kubectl follows.
type goType struct {
	fields strategicpatch.LookupPatchMeta
}

func (t goType) member(name string) mapSchema {
	fields, _, err := t.fields.LookupPatchMetadataForStruct(name)
	if err != nil { // checkShape names the field.
		return openAPI(nil)
	}
	return goType{fields}
}

func (t goType) list(name string) listSchema {
	item, tags, err := t.fields.LookupPatchMetadataForSlice(name)
	if err != nil {
		return listSchema{item: openAPI(nil)}
	}
	list := listSchema{item: goType{item}}
	if key := tags.GetPatchMergeKey(); key != "" {
		list.keys = content.Map{key: nil}
	}
	if list.keys != nil && name == "ports" { // One number may serve two protocols.
		list.keys["protocol"] = "TCP"
	}
	if name == "volumeClaimTemplates" { // kubectl replaces this list, which would drop all that a claim needs.
		list.keys = content.Map{"metadata name": nil}
	}
	return list
}

// openAPI is a part of a CRD's schema.
type openAPI content.Map

func (s openAPI) property(name string) content.Map {
	return content.AsMap(content.Or(content.Field(s["properties"], name), s["additionalProperties"]))
}

func (s openAPI) member(name string) mapSchema { return openAPI(s.property(name)) }

func (s openAPI) list(name string) listSchema {
	property := s.property(name)
	item := openAPI(content.AsMap(property["items"]))
	list := listSchema{item: item, isSet: property["x-kubernetes-list-type"] == "set"}
	for _, key := range content.AsList(property["x-kubernetes-list-map-keys"]) {
		if list.keys == nil {
			list.keys = content.Map{}
		}
		list.keys[key.(string)] = item.property(key.(string))["default"]
	}
	return list
}

// guessed stands for a CRD's schema where there is no server to ask, as for a golden file. Most keyed lists go by name.
type guessed struct{}

func (guessed) member(string) mapSchema { return guessed{} }

func (guessed) list(string) listSchema { return listSchema{item: guessed{}, isGuessed: true} }
