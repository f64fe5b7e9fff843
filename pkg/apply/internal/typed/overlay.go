package typed

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Overlay lays one content of the struct T over another. It may change base.
func Overlay[T any](base, over content.Map) (content.Map, error) {
	fields, err := strategicpatch.NewPatchMetaFromStruct(new(T))
	if err != nil {
		return nil, err
	}
	return overlayMap(base, over, fields), nil
}

// addedTo has the lists of a pod that have no merge key, though their items stand alone, and what tells those apart.
var addedTo = map[string][]string{
	"tolerations": {"key", "effect", "value"},
	"envFrom":     {"prefix", "configMapRef", "secretRef"},
}

// overlayMap does not use strategicpatch's own merge, which puts new items first, and knows a port by its number alone.
func overlayMap(base, over content.Map, fields strategicpatch.LookupPatchMeta) content.Map {
	if base == nil {
		return over
	}
	for name, value := range over {
		if items := content.AsList(value); items != nil {
			if keys, isAdded := addedTo[name]; isAdded {
				value = append(slices.DeleteFunc(content.AsList(base[name]), func(old content.Value) bool {
					return slices.ContainsFunc(items, func(item content.Value) bool {
						return !slices.ContainsFunc(keys, func(key string) bool { return !content.Equal(content.Field(old, key), content.Field(item, key)) })
					})
				}), items...)
			} else if item, tags, err := fields.LookupPatchMetadataForSlice(name); err == nil && tags.GetPatchMergeKey() != "" {
				// Such an item has one of several sources, of which two would exclude each other.
				isWhole := slices.Contains(tags.GetPatchStrategies(), "retainKeys") || name == "env"
				value = overlayList(content.AsList(base[name]), items, tags.GetPatchMergeKey(), isWhole, item)
			}
		} else if members := content.AsMap(value); members != nil {
			if below, _, err := fields.LookupPatchMetadataForStruct(name); err == nil {
				value = overlayMap(content.AsMap(base[name]), members, below)
			}
		}
		base[name] = value
	}
	return base
}

func overlayList(base, over content.List, key string, isWhole bool, fields strategicpatch.LookupPatchMeta) content.List {
	protocol := func(item content.Value) content.Value { return cmp.Or(content.Field(item, "protocol"), "TCP") }
	for _, item := range over {
		switch i := slices.IndexFunc(base, func(other content.Value) bool {
			return content.Equal(content.Field(item, key), content.Field(other, key)) && protocol(item) == protocol(other)
		}); {
		case i < 0:
			base = append(base, item)
		case isWhole:
			base[i] = item
		default:
			base[i] = overlayMap(content.AsMap(base[i]), content.AsMap(item), fields)
		}
	}
	return base
}
