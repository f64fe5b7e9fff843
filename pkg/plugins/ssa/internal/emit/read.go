package emit

import (
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// This file has the expressions that read the spec.

func (b *body) refuseKey(key *manifests.Key, reason string) string {
	b.err = errors.Join(b.err, &manifests.KeyError{Key: key, Reason: reason})
	return "nil"
}

// field returns the expression for a key, which may be a pointer, and its type.
func (b *body) field(key *manifests.Key) (string, types.Type) {
	f, item := b.Spec.fields[key], key
	if f.Type == nil {
		return b.refuseKey(key, "the chart reads a part of it that has no type"), types.Typ[types.String]
	}
	if key.In != nil {
		return b.entry("Entry["+f.String()+"]", key), f.Type
	}
	for item.Parent != nil && !item.Parent.IsCollection() {
		item = item.Parent
	}
	if item.Parent == nil {
		return b.parent() + ".Spec" + f.selector, f.Type
	}
	return b.itemNames[item] + f.selector, f.Type
}

// entry returns the call of a function of apply that looks into a map.
func (b *body) entry(function string, key *manifests.Key) string {
	whole, _ := b.field(key.In)
	return fmt.Sprintf("%s.%s(%s, %s)", b.Apply, function, whole, pathInside(key))
}

// pathInside returns the arguments that lead from a map to its entry.
func pathInside(entry *manifests.Key) string {
	var names []string
	for _, name := range entry.Path[len(entry.In.Path):] {
		names = append(names, strconv.Quote(name))
	}
	return strings.Join(names, ", ")
}

// computed returns the result of a key's formula, as an integer of some type.
func (b *body) computed(r *manifests.Reference, to types.Type) string {
	expression, from := b.plain(r.Key)
	if !isInteger(from) {
		return b.refuseKey(r.Key, "the chart computes with it, and also copies it to a field that is no number")
	}
	if from.String() != to.String() {
		expression = b.typeName(to) + "(" + expression + ")"
	}
	if r.Formula.IsHalved {
		expression += "/2"
	}
	if r.Formula.Offset != 0 {
		expression += fmt.Sprintf("%+d", r.Formula.Offset)
	}
	return expression
}

// plain is field without the pointer.
func (b *body) plain(key *manifests.Key) (string, types.Type) {
	expression, t := b.field(key)
	switch of := pointee(t); {
	case of == t:
		return expression, t
	case key.Parent == nil && b.hasDefault(key) || b.isKnownSet(key):
		return "*" + expression, of
	default:
		zero := map[string]string{"string": `""`, "bool": "false", "int32": "0", "int64": "0"}[of.Underlying().String()]
		return fmt.Sprintf("%s.Deref(%s, %s)", b.Import("k8s.io/utils/ptr"), expression, cmp.Or(zero, b.typeName(of)+"{}")), of
	}
}

// isKnownSet reports whether the code is inside a test that the key is set.
func (b *body) isKnownSet(key *manifests.Key) bool {
	return slices.ContainsFunc(b.guards, func(guard manifests.Condition) bool {
		return len(guard) == 1 && slices.ContainsFunc(guard[0], func(test manifests.Test) bool { return test.Key == key && !test.IsNegated })
	})
}

// written returns a key as text.
func (b *body) written(r *manifests.Reference) string {
	expression, t := b.field(r.Key)
	switch {
	case r.Key.IsSecret:
		b.addOption(fmt.Sprintf("%s.ExpandSecret(%q, %s)", b.Apply, r.Key.String(), expression))
		return strconv.Quote(r.Key.Variable())
	case r.Formula != (manifests.Formula{}):
		return b.Import("strconv") + ".Itoa(" + b.computed(r, types.Typ[types.Int]) + ")"
	case r.Key.In != nil && r.Format == manifests.Plain:
		return b.entry("Entry[string]", r.Key)
	case r.Format == manifests.JSON:
		return b.Apply + ".JSON(" + expression + ")"
	case r.Format == manifests.YAML && r.Indent == 0:
		return b.Apply + ".YAML(" + expression + ")"
	case r.Format == manifests.YAML:
		return fmt.Sprintf("%s.Indent(%[1]s.YAML(%s), %d)", b.Apply, expression, r.Indent)
	case r.Format == manifests.Joined && t.String() == "[]string":
		return fmt.Sprintf("%s.Join(%s, %q)", b.Import("strings"), expression, r.Separator)
	}
	switch plain, t := b.plain(r.Key); {
	case r.Format == manifests.Major && t.String() == "string":
		return fmt.Sprintf(`%s.Split(%[1]s.TrimPrefix(%s, "v"), ".")[0]`, b.Import("strings"), plain)
	case r.Format == manifests.Inner && t.String() == "string":
		brackets := r.Key.Limits.Brackets
		return fmt.Sprintf("%s.TrimSuffix(%[1]s.TrimPrefix(%s, %q), %q)", b.Import("strings"), plain, brackets.Open, brackets.Close)
	case r.Format == manifests.Lines:
		return fmt.Sprintf("%s.Indent(%s, %d)", b.Apply, plain, r.Indent)
	case r.Format == manifests.LinesWithEnd && r.Indent > 0:
		return fmt.Sprintf(`%s.ReplaceAll(%s, "\n", %q)`, b.Import("strings"), plain, "\n"+strings.Repeat(" ", r.Indent))
	case t.String() == "string":
		return plain
	case isText(t):
		return "string(" + plain + ")"
	case isInteger(t):
		return b.Import("strconv") + ".Itoa(int(" + plain + "))"
	case t.String() != quantityType && t.String() != intOrStringType:
		return b.refuseKey(r.Key, "the chart writes it as text, and also copies it to a field of another type")
	case !strings.HasPrefix(plain, "*") && plain != expression:
		return "new(" + plain + ").String()"
	}
	return expression + ".String()"
}

// converted returns a key as a value of a type.
func (b *body) converted(r *manifests.Reference, to types.Type) string {
	if isText(to) && (r.Format != manifests.Plain || !types.Identical(pointee(b.Spec.fields[r.Key].Type), to)) {
		return b.cast(to, b.written(r))
	}
	isComputed := r.Formula != (manifests.Formula{})
	switch plain, from := b.plain(r.Key); {
	case isComputed && isInteger(to):
		return b.computed(r, to)
	case to.String() == intOrStringType && isInteger(from) && (isComputed || r.Key.In != nil):
		return b.Import(intstrPackage) + ".FromInt32(" + b.computed(r, types.Typ[types.Int32]) + ")"
	case isComputed:
	case from.String() == to.String():
		return plain
	case isInteger(from) && isInteger(to):
		return b.typeName(to) + "(" + plain + ")"
	case from.String() == "int32" && to.String() == intOrStringType:
		return b.Import(intstrPackage) + ".FromInt32(" + plain + ")"
	case to.String() == quantityType && b.Spec.isSpelledQuantity(r.Key): // The CRD takes nothing that would not parse.
		return b.Import(resourcePackage) + ".MustParse(" + b.written(r) + ")"
	}
	return b.refuseKey(r.Key, "the chart copies it to a field of the type "+types.TypeString(to, (*types.Package).Name)+", which its values do not fit")
}

func (b *body) cast(to types.Type, text string) string {
	if to.String() == "string" {
		return text
	}
	return b.typeName(to) + "(" + text + ")"
}

// copied returns the arguments for a setter that takes all of a list, a map or a struct.
func (b *body) copied(key *manifests.Key, param types.Type) string {
	expression, from := b.field(key)
	for _, landing := range b.Spec.uses.landings[key] {
		if !isAssignable(from, landing) {
			return b.refuseKey(key, "the chart copies it to fields of different types")
		}
	}
	fromSlice, _ := from.Underlying().(*types.Slice)
	switch slice, isSlice := param.(*types.Slice); {
	case isSlice && isConfig(slice.Elem()) && fromSlice != nil:
		return fmt.Sprintf("%s.FromValues[%s](%s)...", b.Apply, b.typeName(pointee(slice.Elem())), expression)
	case isConfig(param) && isPointer(from):
		return fmt.Sprintf("%s.FromValue[%s](%s)", b.Apply, b.typeName(pointee(param)), expression)
	case isConfig(param):
		return fmt.Sprintf("%s.FromValue[%s](&%s)", b.Apply, b.typeName(pointee(param)), expression)
	case from.String() == param.String() && isSlice:
		return expression + "..."
	case from.String() == param.String():
		return expression
	}
	return b.refuseKey(key, "the chart copies it to a field that its type does not fit")
}

// isAssignable reports whether each value of one type is one of another, in JSON.
func isAssignable(from, to types.Type) bool {
	from, to = pointee(from), pointee(to)
	if from.String() == to.String() {
		return true
	}
	switch shape := from.Underlying().(type) {
	case *types.Slice:
		slice, isSlice := to.Underlying().(*types.Slice)
		return isSlice && isAssignable(shape.Elem(), slice.Elem())
	case *types.Struct:
		return from.String() != rawExtensionType && !slices.ContainsFunc(membersOf(from), func(m member) bool {
			return memberType(to, m.key) == nil || !isAssignable(m.Type(), memberType(to, m.key))
		})
	}
	return from.Underlying().String() == to.Underlying().String() || to.String() == intOrStringType && (isText(from) || from.String() == "int32")
}

func isConfig(t types.Type) bool { return isPointer(t) && strings.HasSuffix(t.String(), configSuffix) }

// condition returns the expression for one, in lines of a readable length.
func (b *body) condition(condition manifests.Condition) string {
	var alternatives []string
	for _, tests := range condition {
		var all []string
		for _, test := range tests {
			all = append(all, b.test(test))
		}
		alternatives = append(alternatives, joined(all, " &&"))
	}
	return joined(alternatives, " ||")
}

func (b *body) test(test manifests.Test) string {
	pick := func(yes, no string) string {
		if test.IsNegated {
			return no
		}
		return yes
	}
	switch test.Operator {
	case manifests.NameContains:
		return fmt.Sprintf("%s%s.Contains(%s.Name, %s)", pick("", "!"), b.Import("strings"), b.parent(), b.text(manifests.TextAt(test.Operand)))
	}
	expression, t := b.field(test.Key)
	_, isStruct := pointee(t).Underlying().(*types.Struct)
	switch {
	case test.Operator == manifests.IsTrue && test.Key.In != nil:
		return pick("", "!") + b.entry("HasEntry", test.Key)
	case test.Operator == manifests.HasItem:
		return fmt.Sprintf("%s%s.Contains(%s, %q)", pick("", "!"), b.Import("slices"), expression, test.Operand)
	case test.Operator == manifests.Equals && isStruct:
		return b.written(&manifests.Reference{Key: test.Key}) + pick(" == ", " != ") + strconv.Quote(fmt.Sprint(test.Operand))
	case test.Operator == manifests.IsTrue && pointee(t).String() == intOrStringType:
		plain, _ := b.plain(test.Key)
		return plain + pick(" != ", " == ") + b.Import(intstrPackage) + ".FromInt32(0)"
	// A Quantity cannot tell the number 0, which a template takes for false, from the text "0".
	case test.Operator == manifests.IsTrue && pointee(t).String() == quantityType && !slices.Contains(test.Key.Examples, "0"):
		isZero := expression + ".IsZero()"
		if !isPointer(t) || test.Key.Parent == nil && b.hasDefault(test.Key) {
			return pick("!", "") + isZero
		}
		return pick(expression+" != nil && !"+isZero, "("+expression+" == nil || "+isZero+")")
	case test.Operator == manifests.IsSet || isStruct && isPointer(t):
		return expression + pick(" != nil", " == nil")
	case isStruct:
		return b.refuseKey(test.Key, "the chart both tests it as a whole and reads its fields")
	case test.Key.IsCollection() || test.Key.Shape == manifests.Group:
		return "len(" + expression + ")" + pick(" > 0", " == 0")
	}
	switch plain, t := b.plain(test.Key); {
	case test.Operator == manifests.Equals:
		operand, _ := fit(t, test.Operand) // One that does not fit is refused next.
		return plain + pick(" == ", " != ") + b.scalar(t, operand, nil)
	case isText(t):
		return plain + pick(` != ""`, ` == ""`)
	case isInteger(t):
		return plain + pick(" != 0", " == 0")
	default:
		return pick("", "!") + plain
	}
}
