package applygen

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

const (
	object = "object"

	listType        = "x-kubernetes-list-type"
	listMapKeys     = "x-kubernetes-list-map-keys"
	mapType         = "x-kubernetes-map-type"
	preserveUnknown = "x-kubernetes-preserve-unknown-fields"
)

// schemaSet restates controller-tools' CRD schemas as OpenAPI models, so that Extract reads
// managedFields by the rules that the API server wrote them by.
type schemaSet struct {
	mod      *module
	models   map[string]*spec.Schema
	inlining []crd.TypeIdent
}

// mergeSchemas returns the models of the package's kinds and of the structs in them.
// What controller-tools cannot describe is left schemaless: `make manifests` reports it.
func (m *module) mergeSchemas(api *apiPackage) map[string]*spec.Schema {
	set := &schemaSet{mod: m, models: map[string]*spec.Schema{}}
	for _, kind := range api.kinds {
		func() {
			defer func() {
				if cause := recover(); cause != nil {
					m.fail(kind.Type.Pos(), "controller-tools cannot make a schema for %s: %v", kind.Type.Name(), cause)
				}
			}()
			ident := crd.TypeIdent{Package: api.Package, Name: kind.Type.Name()}
			m.parser.NeedSchemaFor(ident)
			addObjectFields(set.models[set.define(ident)])
		}()
	}
	return set.models
}

func modelName(pkgPath, typeName string) string {
	return util.ToRESTFriendlyName(pkgPath + "." + typeName)
}

func (s *schemaSet) define(ident crd.TypeIdent) string {
	name := modelName(ident.Package.PkgPath, ident.Name)
	if s.models[name] == nil {
		s.models[name] = &spec.Schema{}
		*s.models[name] = (&schemaSet{mod: s.mod, models: s.models}).inline(ident)
	}
	return name
}

func (s *schemaSet) inline(ident crd.TypeIdent) spec.Schema {
	if slices.Contains(s.inlining, ident) {
		return spec.Schema{}
	}
	s.inlining = append(s.inlining, ident)
	defer func() { s.inlining = s.inlining[:len(s.inlining)-1] }()
	return s.expand(ident.Package, s.mod.parser.Schemata[ident])
}

// target returns the type that a schema refers to.
func (s *schemaSet) target(pkg *loader.Package, props apiextensionsv1.JSONSchemaProps) (crd.TypeIdent, bool) {
	if props.Ref == nil {
		return crd.TypeIdent{}, false
	}
	name, pkgPath, err := crd.RefParts(*props.Ref)
	return crd.TypeIdent{Package: cmp.Or(s.mod.packages[pkgPath], pkg), Name: name}, err == nil
}

// member refers to a struct by name, which keeps the schema small, unless the field's markers alter it.
func (s *schemaSet) member(pkg *loader.Package, props apiextensionsv1.JSONSchemaProps) *spec.Schema {
	var schema spec.Schema
	ident, isRef := s.target(pkg, props)
	if isRef && len(s.mod.parser.Schemata[ident].Properties) > 0 && props.Type == "" &&
		props.XMapType == nil && props.XPreserveUnknownFields == nil && !props.XEmbeddedResource {
		schema.Ref = spec.MustCreateRef("#/definitions/" + s.define(ident))
	} else {
		schema = s.expand(pkg, props)
	}
	// Merging reads a default only where it stands in for a list item's key, which is a scalar.
	if props.Default != nil && !strings.ContainsAny(string(props.Default.Raw[:1]), "[{") {
		_ = json.Unmarshal(props.Default.Raw, &schema.Default) // controller-tools marshalled it
	}
	return &schema
}

// expand lays a schema's own properties over those of the type that it refers to, and of the structs it inlines.
func (s *schemaSet) expand(pkg *loader.Package, props apiextensionsv1.JSONSchemaProps) spec.Schema {
	var schema spec.Schema
	if ident, isRef := s.target(pkg, props); isRef {
		schema = s.inline(ident)
	}
	for _, part := range props.AllOf {
		embedded := s.expand(pkg, part)
		for name, property := range embedded.Properties {
			schema.SetProperty(name, property)
		}
		for key, value := range embedded.Extensions {
			schema.AddExtension(key, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(props.Properties)) {
		schema.SetProperty(name, *s.member(pkg, props.Properties[name]))
	}
	// controller-tools calls a reference to a slice an array, even if it is written as text, as net.IP is.
	if props.Type != "" && (props.Type != "array" || schema.Type == nil) {
		schema.Type, schema.Format = []string{props.Type}, props.Format
	}
	if props.Items != nil && props.Items.Schema != nil {
		schema.Items = &spec.SchemaOrArray{Schema: s.member(pkg, *props.Items.Schema)}
	} else if schema.Type.Contains("array") && schema.Items == nil {
		schema.Items = &spec.SchemaOrArray{Schema: &spec.Schema{}}
	}
	if values := props.AdditionalProperties; values != nil && values.Schema != nil {
		schema.AdditionalProperties = &spec.SchemaOrBool{Schema: s.member(pkg, *values.Schema)}
	}
	if props.XIntOrString {
		schema.Type, schema.Format = []string{"string"}, "int-or-string"
	}
	if props.XListType != nil {
		schema.AddExtension(listType, *props.XListType)
	}
	if props.XListMapKeys != nil {
		schema.AddExtension(listMapKeys, props.XListMapKeys)
	}
	if props.XMapType != nil {
		schema.AddExtension(mapType, *props.XMapType)
	}
	if props.XPreserveUnknownFields != nil {
		schema.AddExtension(preserveUnknown, true)
	}
	if props.XEmbeddedResource {
		schema.AddExtension(preserveUnknown, true)
		addObjectFields(&schema)
	}
	return schema
}

// addObjectFields adds what the API server adds to the schema of every object.
// Of the metadata only the two lists that merge need to be spelt out.
func addObjectFields(schema *spec.Schema) {
	finalizers := spec.ArrayProperty(spec.StringProperty())
	finalizers.AddExtension(listType, "set")

	owner := new(spec.Schema).Typed(object, "").SetProperty("uid", *spec.StringProperty())
	owner.AddExtension(mapType, "atomic")
	owners := spec.ArrayProperty(owner)
	owners.AddExtension(listType, "map")
	owners.AddExtension(listMapKeys, []string{"uid"})

	metadata := new(spec.Schema).Typed(object, "").
		SetProperty("finalizers", *finalizers).
		SetProperty("ownerReferences", *owners)
	metadata.AddExtension(preserveUnknown, true)

	schema.SetProperty("apiVersion", *spec.StringProperty()).
		SetProperty("kind", *spec.StringProperty()).
		SetProperty("metadata", *metadata)
}

// schemaYAML renders models for structured-merge-diff, in the same order on every run.
func schemaYAML(models map[string]*spec.Schema) ([]byte, error) {
	schema, err := schemaconv.ToSchemaFromOpenAPI(models, false)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(schema.Types, func(a, b smd.TypeDef) int { return cmp.Compare(a.Name, b.Name) })
	for _, def := range schema.Types {
		sortFields(def.Atom)
	}
	return yaml.Marshal(schema)
}

func sortFields(atom smd.Atom) {
	if atom.List != nil {
		sortFields(atom.List.ElementType.Inlined)
	}
	if atom.Map != nil {
		slices.SortFunc(atom.Fields, func(a, b smd.StructField) int { return cmp.Compare(a.Name, b.Name) })
		for _, field := range atom.Fields {
			sortFields(field.Type.Inlined)
		}
		sortFields(atom.Map.ElementType.Inlined)
	}
}
