package chart

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

const schemaFile = "values.schema.json"

// These keywords check nothing, or what the Go types do.
var harmlessKeywords = strings.Fields("$schema $id $comment $defs definitions title description default examples deprecated form render hidden " +
	"sliderMin sliderMax sliderUnit type properties additionalProperties")

// addSchema gives the keys the limits that the chart's schema has for them, and names those that a key cannot take.
func (l *learner) addSchema(set *manifests.Set) {
	schema, _, err := parseValues(manifests.Source{Name: schemaFile, Text: string(l.source.files[schemaFile])})
	if err != nil { // Helm has read it, so it is JSON that is no YAML.
		set.Notes = append(set.Notes, "The CRD lacks the checks of "+schemaFile)
		return
	}
	var lacking []string
	for _, key := range set.Keys {
		node := schema
		for depth, name := range key.Path {
			for _, keyword := range uncheckedKeywords(node, key.Path[:depth], l.source.defaults) {
				lacking = append(lacking, strings.TrimSpace(strings.Join(key.Path[:depth], ".")+" "+keyword))
			}
			node = manifests.AsMap(manifests.AsMap(node["properties"])[name])
		}
		for _, keyword := range uncheckedKeywords(node, key.Path, l.source.defaults) {
			if !takeKeyword(key, keyword, node[keyword]) {
				lacking = append(lacking, key.String()+" "+keyword)
			}
		}
		if node["properties"] != nil || node["additionalProperties"] != nil && node["additionalProperties"] != true {
			lacking = append(lacking, key.String()+" properties")
		}
	}
	if lacking != nil {
		slices.Sort(lacking)
		set.Notes = append(set.Notes, fmt.Sprintf("The CRD lacks these checks of %s: %s", schemaFile, strings.Join(slices.Compact(lacking), ", ")))
	}
}

func uncheckedKeywords(node manifests.Map, path manifests.Path, defaults manifests.Map) []string {
	return slices.DeleteFunc(sortedNames(node), func(keyword string) bool {
		isMissing := func(name manifests.Value) bool { return lookUp(defaults, path.With(manifests.TextAt(name))) == nil }
		isMetByDefaults := keyword == "required" && !slices.ContainsFunc(manifests.AsList(node[keyword]), isMissing)
		return isMetByDefaults || slices.Contains(harmlessKeywords, keyword)
	})
}

func takeKeyword(key *manifests.Key, keyword string, value manifests.Value) bool {
	number, isNumber := value.(int64)
	isText, limits := key.Shape == manifests.Text && !key.IsSecret, &key.Limits
	switch {
	case keyword == "minimum" && isNumber && key.Shape == manifests.Number:
		if limits.Minimum == nil || number > *limits.Minimum {
			limits.Minimum = &number
		}
	case keyword == "maximum" && isNumber && key.Shape == manifests.Number:
		if limits.Maximum == nil || number < *limits.Maximum {
			limits.Maximum = &number
		}
	case keyword == "minLength" && isNumber && isText:
		if limits.MinLength == nil || number > *limits.MinLength {
			limits.MinLength = &number
		}
	case keyword == "maxLength" && isNumber && isText:
		if limits.MaxLength == nil || number < *limits.MaxLength {
			limits.MaxLength = &number
		}
	case keyword == "pattern" && isText && limits.Brackets == nil: // A field has room for one pattern.
		if _, err := regexp.Compile(manifests.TextAt(value)); err != nil {
			return false
		}
		limits.Pattern = manifests.TextAt(value)
	case keyword == "enum" && isText:
		return takeEnum(key, manifests.AsList(value))
	default:
		return false
	}
	return true
}

// takeEnum leaves out an empty text that the field could not tell from none.
func takeEnum(key *manifests.Key, values manifests.List) bool {
	var words []manifests.Value
	for _, value := range values {
		word, isText := value.(string)
		if !isText && value != nil {
			return false
		}
		if isText && (word != "" || key.Default == nil || key.CanBeEmpty) {
			words = append(words, word)
		}
	}
	if key.Enum == nil {
		key.Enum = words
	}
	return words != nil
}
