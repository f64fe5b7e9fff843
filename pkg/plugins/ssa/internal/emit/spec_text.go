package emit

import (
	"fmt"
	"go/types"
	"path"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// commentOf returns the lines above a key's field.
func (s *Spec) commentOf(key *manifests.Key, t types.Type) []string {
	const maxDefault = 80
	name := key.Path[len(key.Path)-1]
	text := name + " is the chart's value of that name."
	if key.Comment != "" {
		text = name + ": " + strings.TrimRight(key.Comment, ".:") + "."
	}
	switch standard := manifests.Signature(key.Default); {
	case key.IsSecret:
		text += " The spec holds no secret, so this names the key of a Secret that has the value."
	case manifests.IsEmpty(key.Default):
	case len(standard) <= maxDefault:
		text += " The default is " + standard + "."
	default:
		text += " The operator has a default."
	}
	if key.Limits.IsTemplate {
		text += " It is not run as a template."
	}
	lines := wrap(text)
	if key.LeftOut != "" { // controller-gen keeps what follows three dashes out of the description.
		lines = append(lines, "---")
		lines = append(lines, wrap("TODO(user): have the builders follow this field, and then remove the rule that refuses it.")...)
	}
	if list, isList := t.Underlying().(*types.Slice); isList && key.Limits.HasUniqueItems && isText(list.Elem()) {
		lines = append(lines, "+listType=set")
	} else if isList { // Helm replaces a list whole, too.
		lines = append(lines, "+listType=atomic")
	}
	lines = append(lines, markersOf(key, t)...)
	if s.isSpelledQuantity(key) {
		lines = append(lines, quantityMarker(key))
	}
	if key.Parent != nil && isRequired(key) {
		return append(lines, "+required")
	}
	return append(lines, "+optional")
}

// wrap never starts a line with a word that could make it a marker.
func wrap(text string) (lines []string) {
	const width = 110
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }) {
		if last := len(lines) - 1; last >= 0 && (len(lines[last])+len(word) < width || !unicode.IsLetter(rune(word[0])) || strings.HasPrefix(word, "nolint")) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Declarations returns the source of the spec's fields, and of the types that they need.
func (s *Spec) Declarations(importName func(importPath string) string) (fields, others string) {
	qualifier := func(pkg *types.Package) string {
		if pkg == s.pkg {
			return ""
		}
		return importName(pkg.Path())
	}
	for _, named := range s.structs {
		var text strings.Builder
		members := named.Underlying().(*types.Struct)
		for i := range members.NumFields() {
			member := members.Field(i)
			// gofmt takes a comment that is not indented for prose, and would turn the '' of a rule into a quotation mark.
			comment := strings.Join(s.comments[member], "\n\t// ")
			fmt.Fprintf(&text, "\n\t// %s\n\t%s %s `%s`\n", comment, member.Name(), types.TypeString(member.Type(), qualifier), members.Tag(i))
		}
		if name := named.Obj().Name(); named == s.root {
			fields = text.String()
		} else {
			others += fmt.Sprintf("\n\n// %s is a part of %s.\ntype %[1]s struct {%[3]s}", name, s.root.Obj().Name(), text.String())
		}
	}
	return fields, others
}

// TypeOf returns the type of a key's field, as a table shows it.
func (s *Spec) TypeOf(key *manifests.Key) string {
	return types.TypeString(pointee(s.fields[key].Type), func(pkg *types.Package) string {
		if pkg == s.pkg {
			return ""
		} else if group, isAPI := strings.CutPrefix(pkg.Path(), "k8s.io/api/"); isAPI {
			return strings.ReplaceAll(group, "/", "")
		}
		return path.Base(pkg.Path())
	})
}

// Sample returns a spec with some values. Those of secret keys are in the Secret of a name.
func (s *Spec) Sample(values map[*manifests.Key]manifests.Value, secret string) manifests.Map {
	spec := manifests.Map{}
	for key, value := range values {
		if s.fields[key].Type != nil {
			if fitted, err := s.fitKey(key, value); err == nil { // Only a key that is left out may not fit.
				value = fitted
			}
		}
		if key.IsSecret {
			value = manifests.Map{"name": secret, "key": strings.ReplaceAll(key.String(), "/", "-")}
		}
		_ = unstructured.SetNestedField(spec, value, key.Path...) // No key is inside another.
	}
	return spec
}

// Accepts reports whether a key's field can hold a value, and tell it from none.
func (s *Spec) Accepts(key *manifests.Key, value manifests.Value) bool {
	t := s.fields[key].Type
	if _, err := s.fitKey(key, value); err != nil && !key.IsSecret {
		return false
	}
	number, isNumber := value.(int64)
	if isNumber && key.Limits.Minimum != nil && number < *key.Limits.Minimum {
		return false
	}
	return value != "" || key.Default == nil || isPointer(t) && isText(pointee(t))
}

// fitKey returns a value as a key's field holds it.
func (s *Spec) fitKey(key *manifests.Key, value manifests.Value) (manifests.Value, error) {
	if s.isSpelledQuantity(key) {
		return s.fitQuantity(value)
	}
	return fit(s.fields[key].Type, value)
}

// fit returns a value as a type holds it, such as a number as text, or says why it cannot. It never shows the value.
func fit(t types.Type, value manifests.Value) (manifests.Value, error) {
	t = pointee(t)
	mismatch := fmt.Errorf("one of its values does not fit the type %s", types.TypeString(t, (*types.Package).Name))
	number, isNumber := value.(int64)
	isScalar := manifests.AsMap(value) == nil && manifests.AsList(value) == nil
	var fits bool
	switch name := t.String(); {
	case value == nil, value == "" && !isText(t):
		return nil, nil
	case name == quantityType:
		_, err := resource.ParseQuantity(fmt.Sprint(value))
		if fits = err == nil; !isNumber {
			value = fmt.Sprint(value)
		}
	case name == intOrStringType:
		fits = manifests.TextAt(value) != "" || isNumber && number == int64(int32(number))
	case name == rawExtensionType:
		fits = manifests.AsMap(value) != nil
	case isText(t):
		fits, value = isScalar, fmt.Sprint(value)
	case isInteger(t):
		if parsed, err := strconv.ParseInt(manifests.TextAt(value), 10, 64); err == nil {
			value, number, isNumber = parsed, parsed, true
		}
		fits = isNumber && (t.Underlying().String() == "int64" || number == int64(int32(number)))
	case isScalar:
		fits = (value == true || value == false) && t.Underlying().String() == "bool"
	default:
		return fitMembers(t, value, mismatch)
	}
	if !fits {
		return nil, mismatch
	}
	return value, nil
}

func fitMembers(t types.Type, value manifests.Value, mismatch error) (_ manifests.Value, err error) {
	slice, isSlice := t.Underlying().(*types.Slice)
	if _, isBasic := t.Underlying().(*types.Basic); isBasic || isSlice != (manifests.AsList(value) != nil) {
		return nil, mismatch
	} else if isSlice {
		items := make(manifests.List, len(manifests.AsList(value)))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = fit(slice.Elem(), manifests.AsList(value)[i])
		}
		return items, err
	}
	fields := manifests.Map{}
	for _, name := range sortedKeys(manifests.AsMap(value)) {
		member := memberType(t, name)
		if member == nil {
			return nil, fmt.Errorf("%s has no field %s", types.TypeString(t, (*types.Package).Name), name)
		}
		if fields[name], err = fit(member, manifests.AsMap(value)[name]); err != nil {
			return nil, err
		} else if fields[name] == nil {
			delete(fields, name)
		}
	}
	return fields, nil
}

// SetDefault has the CRD fill in a key, and the groups that it is in.
func (s *Spec) SetDefault(key *manifests.Key, value int64) error {
	if !isInteger(pointee(s.fields[key].Type)) || strings.ContainsAny(strings.Join(key.Path, ""), "./*") {
		return fmt.Errorf("the scale subresource cannot use %s, which is not a plain number under a plain name", key)
	}
	var t types.Type = s.root
	for name := range strings.SplitSeq(strings.TrimPrefix(s.fields[key].selector, "."), ".") {
		member, _, _ := types.LookupFieldOrMethod(t, false, s.pkg, name)
		t = member.Type()
		marker := "+kubebuilder:default={}"
		if isInteger(pointee(t)) {
			marker = fmt.Sprint("+kubebuilder:default=", value)
		}
		s.comments[member.(*types.Var)] = append(s.comments[member.(*types.Var)], marker)
	}
	return nil
}
