package check

import (
	"go/token"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	metadata    = "metadata"
	mapList     = "map"
	atomic      = "atomic"
	listTypeKey = "x-kubernetes-list-type"
	listMapKeys = "x-kubernetes-list-map-keys"
)

// apiVersion is one version of a custom resource, read from Go types or from a CRD.
type apiVersion struct {
	gvk         schema.GroupVersionKind
	lists       []apiList
	pruned      []token.Position // fields that hold metadata which the CRD has no schema for
	undecodable []undecodableField
	fieldCount  int     // of a CRD
	inGo        *goKind // nil for a CRD
}

type apiList struct {
	pos        token.Position
	name, path string
	listType   string
	keys       []string
	// fields says of each field of the items whether every item has it, by being required or defaulted.
	// It is nil if they are not structs.
	fields     map[string]bool
	ownedWhole bool // it lies in a value that one writer owns whole anyway
}

func (l apiList) isConditions() bool {
	_, hasType := l.fields["type"]
	_, hasStatus := l.fields["status"]
	return l.name == "conditions" && hasType && hasStatus
}

// forSource picks the text that suits where the version was read from.
func (v *apiVersion) forSource(inGo, inCRD string) string {
	if v.inGo != nil {
		return inGo
	}
	return inCRD
}

// withoutGenerated leaves out a CRD whose Go types were read too, which is where its faults are fixed.
func withoutGenerated(all []*apiVersion) []*apiVersion {
	inGo := map[schema.GroupKind]bool{}
	for _, v := range all {
		inGo[v.gvk.GroupKind()] = inGo[v.gvk.GroupKind()] || v.inGo != nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(v *apiVersion) bool { return v.inGo == nil && inGo[v.gvk.GroupKind()] })
}

// readCRD returns how many fields it declares.
func (r *run) readCRD(crd *object) (fields int) {
	spec := get(crd.node, "spec")
	for _, version := range items(get(spec, "versions")) {
		if root := get(version, "schema", "openAPIV3Schema"); root != nil {
			v := &apiVersion{gvk: schema.GroupVersionKind{
				Group: text(get(spec, "group")), Version: text(get(version, "name")), Kind: text(get(spec, "names", "kind")),
			}}
			v.readProperties(crd.file, root, "", false)
			r.apis, r.schemas[v.gvk] = append(r.apis, v), mergeSchema(root).Map
			fields += v.fieldCount
		}
	}
	return fields
}

func (v *apiVersion) readProperties(file string, node *yaml.Node, path string, ownedWhole bool) {
	ownedWhole = ownedWhole || text(get(node, "x-kubernetes-map-type")) == atomic
	for key, property := range entries(get(node, "properties")) {
		// That of an ephemeral volume comes with every pod spec, and is seldom used.
		if text(key) == metadata && path != "" && isEmptyObject(property) && get(node, "properties", "spec") != nil &&
			text(get(node, "x-kubernetes-embedded-resource")) != "true" && !strings.HasSuffix(path, ".ephemeral.volumeClaimTemplate") {
			v.pruned = append(v.pruned, position(file, key))
		}
		v.readValue(file, key, property, path+"."+text(key), ownedWhole)
	}
	if key, values := entry(node, "additionalProperties"); key != nil {
		v.readValue(file, key, values, path+".*", ownedWhole)
	}
}

func (v *apiVersion) readValue(file string, key, node *yaml.Node, path string, ownedWhole bool) {
	v.fieldCount++
	if isUnboundedInt32(node) || isUnboundedInt32(get(node, "items")) {
		v.undecodable = append(v.undecodable, undecodableField{pos: position(file, key), path: path})
	}
	element := get(node, "items")
	if element == nil {
		v.readProperties(file, node, path, ownedWhole)
		return
	}
	list := apiList{
		pos: position(file, key), name: text(key), path: path, ownedWhole: ownedWhole,
		listType: text(get(node, listTypeKey)), keys: texts(get(node, listMapKeys)),
	}
	for name, property := range entries(get(element, "properties")) {
		if list.fields == nil {
			list.fields = map[string]bool{}
		}
		list.fields[text(name)] = get(property, "default") != nil || slices.Contains(texts(get(element, "required")), text(name))
	}
	v.lists = append(v.lists, list)
	v.readProperties(file, element, path+"[]", ownedWhole || list.listType != mapList)
}

func isEmptyObject(node *yaml.Node) bool {
	return text(get(node, "type")) == "object" && get(node, "properties") == nil &&
		get(node, "additionalProperties") == nil && get(node, "x-kubernetes-preserve-unknown-fields") == nil
}
