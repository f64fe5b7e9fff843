package chart

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// findSecrets marks the keys whose values are secrets, and returns a fault for each that the spec would have to hold.
func findSecrets(set *manifests.Set) (faults []error) {
	inSecret, isCopied, elsewhere := sets.New[*manifests.Key](), sets.New[*manifests.Key](), map[*manifests.Key]string{}
	for _, o := range set.Objects {
		set.Terms.Visit(o.Content, nil, func(path manifests.Path, value manifests.Value) {
			isValue := o.GroupVersionKind().Kind == "Secret" && len(path) > 0 && path[0] == "stringData"
			if key := manifests.KeyOf(set.Terms.Of(manifests.TextAt(value))); key != nil && isValue && len(path) == 2 {
				isCopied.Insert(key)
			}
			switch _, isTest := value.(manifests.Test); {
			case isTest || manifests.KeyOf(value) == nil:
			case !isValue || len(path) == 1 && manifests.KeyOf(value).Shape == manifests.Text:
				elsewhere[manifests.KeyOf(value)] = label(o.Example())
			case len(path) == 1:
				isCopied.Insert(manifests.KeyOf(value))
				fallthrough
			default:
				inSecret.Insert(manifests.KeyOf(value))
			}
		})
	}
	for _, key := range set.Keys {
		name := key.Path[len(key.Path)-1]
		isSecret := inSecret.Has(key) && !manifests.IsPublicName(name) &&
			(credential.MatchString(name) || isCopied.Has(key) && (key.IsCollection() || key.Default == nil) || hasCredential(key))
		switch key.IsSecret = isSecret && key.Shape == manifests.Text && key.Default == nil && key.Enum == nil && key.Limits.Brackets == nil; {
		case isSecret && (key.IsCollection() || key.Limits.Brackets != nil):
			faults = append(faults, &manifests.KeyError{Key: key, Reason: "it holds secrets, which do not belong in a spec"})
		case key.IsSecret && elsewhere[key] != "":
			faults = append(faults, &manifests.KeyError{Key: key, Reason: "it is a secret, and the chart also writes it into " + elsewhere[key]})
		}
	}
	return faults
}

func hasCredential(key *manifests.Key) bool {
	all := append(slices.Clone(key.Examples), key.Default)
	return key.IsCollection() && !reflect.DeepEqual(redacted(all, ""), manifests.Value(all))
}

// placeholder stands in a sample for a secret that a values file has in plain text.
const placeholder = "CHANGE-ME"

// variable matches a value that only names one of the environment, such as ${TOKEN}.
var variable = regexp.MustCompile(`^(\$\{[A-Za-z_]\w*\}|\$\([A-Za-z_]\w*\)|<+ ?\$[A-Za-z_]\w* ?>+)$`)

// A field that is named secret mostly has a Secret's name.
var secretName = regexp.MustCompile(`(?i)(secret|credentials?)$`)

// redacted returns a copy of a value without its passwords. Its name may be that of a field, or of a variable.
func redacted(value manifests.Value, name string) manifests.Value {
	switch value := value.(type) {
	case string:
		if value != "" && credential.MatchString(name) && !isReferenceName(name) && !variable.MatchString(value) {
			if brackets := inBrackets.FindStringSubmatch(value); brackets != nil { // The CRD may ask for them.
				return brackets[1] + placeholder + brackets[2]
			}
			return placeholder
		}
		return redactedText(value)
	case int64:
		if credential.MatchString(name) && isNumericPassword(value) {
			return placeholder
		}
	case manifests.List:
		items := make(manifests.List, len(value))
		for i, item := range value {
			items[i] = redacted(item, "")
		}
		return items
	case manifests.Map:
		fields := manifests.Map{}
		for field, member := range value {
			if fields[field] = redacted(member, field); field == "value" {
				fields[field] = redacted(member, manifests.TextAt(value, "name"))
			}
		}
		return fields
	}
	return value
}

// isNumericPassword is for a value under a credential's name. A short number is a setting, such as a token's lifetime.
func isNumericPassword(value manifests.Value) bool {
	const least = 1000
	number, _ := value.(int64)
	return number >= least
}

// sampleValue returns what a sample has for a key's value.
func sampleValue(key *manifests.Key, value manifests.Value) manifests.Value {
	switch {
	case key.IsSecret && !manifests.IsEmpty(value):
		return key.Variable()
	case key.ReachesSecret:
		return withoutTexts(value)
	}
	return redacted(value, key.Path[len(key.Path)-1])
}

func withoutTexts(value manifests.Value) manifests.Value {
	switch value := value.(type) {
	case manifests.List:
		items := make(manifests.List, len(value))
		for i, item := range value {
			items[i] = withoutTexts(item)
		}
		return items
	case manifests.Map:
		fields := manifests.Map{}
		for name, member := range value {
			fields[name] = withoutTexts(member)
		}
		return fields
	}
	if manifests.TextAt(value) != "" || isNumericPassword(value) {
		return placeholder
	}
	return value
}

// isReferenceName is false for a variable such as CLIENT_SECRET, and for a field such as clientSecret.
func isReferenceName(name string) bool {
	return secretName.MatchString(name) && name != strings.ToUpper(name) && !strings.Contains(strings.ToLower(name), "client")
}

// missingSecrets returns the Secrets that a workload's pods need, and that are not among some objects.
func missingSecrets(workload *manifests.Object, all []*manifests.Object) (names []string) {
	manifests.Walk(workload.Content, nil, func(path manifests.Path, value manifests.Value) {
		name := cmp.Or(manifests.TextAt(value, "secretName"), manifests.TextAt(value, "name"))
		if name != "" && slices.Contains([]string{"secret", "secretRef", "secretKeyRef"}, path.Field(0)) && slices.Contains(path, "template") &&
			manifests.At(value, "optional") != true && !slices.Contains(names, name) &&
			!slices.ContainsFunc(all, func(o *manifests.Object) bool { return o.GroupVersionKind().Kind == "Secret" && o.Name() == name }) {
			names = append(names, name)
		}
	})
	return names
}
