package check

import (
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

func isBuiltin(gvk schema.GroupVersionKind) bool { return scheme.Scheme.Recognizes(gvk) }

// builtinSchema is the one that client-go's Extract functions use. It is reached through a value of it.
var builtinSchema = sync.OnceValue(func() *smd.Schema {
	blank := &unstructured.Unstructured{}
	blank.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	typed, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(blank)
	if err != nil {
		panic(err) // the schema is compiled in
	}
	return typed.Schema()
})

// customSchemas are those of the CRDs among the inputs.
type customSchemas map[schema.GroupVersionKind]*smd.Map

func (c customSchemas) lookUp(gvk schema.GroupVersionKind) (*smd.Schema, smd.TypeRef) {
	if name, err := scheme.Scheme.ToOpenAPIDefinitionName(gvk); err == nil {
		return builtinSchema(), smd.TypeRef{NamedType: &name}
	}
	fields := []smd.StructField{{Name: metadata, Type: smd.TypeRef{NamedType: new("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")}}}
	if custom := c[gvk]; custom != nil {
		for _, field := range custom.Fields {
			if field.Name != metadata {
				fields = append(fields, field)
			}
		}
	}
	return builtinSchema(), smd.TypeRef{Inlined: smd.Atom{Map: &smd.Map{Fields: fields}}}
}

// mergeSchema keeps of an OpenAPI schema what says how lists merge.
func mergeSchema(node *yaml.Node) smd.Atom {
	if element := get(node, "items"); element != nil {
		list := &smd.List{ElementType: smd.TypeRef{Inlined: mergeSchema(element)}, Keys: texts(get(node, listMapKeys))}
		if kind := text(get(node, listTypeKey)); kind == mapList || kind == "set" {
			list.ElementRelationship = smd.Associative
		}
		return smd.Atom{List: list}
	}
	properties, values := get(node, "properties"), get(node, "additionalProperties")
	if properties == nil && values == nil {
		return smd.Atom{}
	}
	fields := &smd.Map{ElementType: smd.TypeRef{Inlined: mergeSchema(values)}}
	for name, property := range entries(properties) {
		field := smd.StructField{Name: text(name), Type: smd.TypeRef{Inlined: mergeSchema(property)}}
		if fallback := text(get(property, "default")); fallback != "" {
			field.Default = fallback
		}
		fields.Fields = append(fields.Fields, field)
	}
	return smd.Atom{Map: fields}
}
