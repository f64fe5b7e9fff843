package emit

import (
	"fmt"
	"go/types"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// This file has the markers by which the CRD refuses what the chart does, and what the builders do not cover.

const (
	validation = "+kubebuilder:validation:"
	// noTemplate matches a text without two opening braces in a row. A rule over a whole list would cost more than a server allows.
	noTemplate = `^([^{]|\{[^{]|\{$)*$`
)

// RuleMarker returns the marker for a rule in CEL.
func RuleMarker(rule, message string) string {
	return fmt.Sprintf("%sXValidation:rule=%q,message=%q", validation, rule, message)
}

func markersOf(key *manifests.Key, t types.Type) []string {
	t = pointee(t)
	if key.LeftOut != "" {
		return []string{RuleMarker(onlyDefault(key, t), key.String()+" is not supported yet: the operator's builders do not follow it")}
	}
	return append(rangeMarkers(key, t), exclusionMarkers(key, t)...)
}

func exclusionMarkers(key *manifests.Key, t types.Type) (markers []string) {
	_, isMap := t.Underlying().(*types.Map)
	list, isList := t.Underlying().(*types.Slice)
	isTexts := isList && isText(list.Elem())
	for _, exclusion := range key.Limits.Exclusions {
		var rule, verb string
		switch text := celText(exclusion.Text); {
		case isMap || isTexts:
			rule, verb = "!("+text+" in self)", "have"
		case t.String() == intOrStringType && exclusion.At == manifests.Whole:
			rule, verb = "string(self) != "+text, "be"
		case !isText(t): // Its type has no place for such a text.
			continue
		case exclusion.At == manifests.Start:
			rule, verb = "!self.startsWith("+text+")", "start with"
		case exclusion.At == manifests.End:
			rule, verb = "!self.endsWith("+text+")", "end with"
		case exclusion.At == manifests.Inside:
			rule, verb = "!self.contains("+text+")", "contain"
		default:
			rule, verb = "self != "+text, "be"
		}
		message := fmt.Sprintf("%s cannot %s %s: the chart treats that in its own way, and the operator does not", key, verb, celText(exclusion.Text))
		markers = append(markers, RuleMarker(rule, message))
	}
	return markers
}

func rangeMarkers(key *manifests.Key, t types.Type) []string {
	switch {
	case isInteger(t):
		return boundsOf(key.Limits, t, validation)
	case isText(t):
		return withTextType(textMarkers(key), t, validation)
	}
	list, isList := t.Underlying().(*types.Slice)
	switch {
	case isList && isInteger(list.Elem()):
		return boundsOf(key.Item.Limits, list.Elem(), validation+"items:")
	case isList && isText(list.Elem()) && key.Root().Limits.IsTemplate:
		return withTextType([]string{fmt.Sprintf("%sitems:Pattern=%q", validation, noTemplate)}, list.Elem(), validation+"items:")
	}
	return nil
}

// withTextType is for a named type, which controller-gen does not look into before it applies a length or a pattern.
func withTextType(markers []string, t types.Type, prefix string) []string {
	if markers == nil || t.Underlying() == t {
		return markers
	}
	return append([]string{prefix + "Type=string"}, markers...)
}

// onlyDefault returns the rule that refuses each value but the one that the builders have.
func onlyDefault(key *manifests.Key, t types.Type) string {
	const maxLength = 80
	text := manifests.TextAt(key.Default)
	switch {
	case key.Shape == manifests.Sequence && manifests.IsEmpty(key.Default):
		return "size(self) == 0"
	case key.Default != nil && (isInteger(t) || key.Shape == manifests.Switch):
		return fmt.Sprint("self == ", key.Default)
	case isText(t) && len(text) <= maxLength:
		return "self == " + celText(text)
	}
	return "false"
}

// celText uses single quotes where it can, since a marker has to escape the others.
func celText(text string) string {
	quoted := strconv.QuoteToASCII(text)
	if strings.ContainsAny(quoted, `'\`) {
		return quoted
	}
	return "'" + text + "'"
}

// boundsOf also has those without which the server would store a number that an int32 cannot hold.
func boundsOf(limits manifests.Limits, t types.Type, prefix string) (markers []string) {
	isInt32 := t.Underlying() == types.Typ[types.Int32]
	if limits.Minimum != nil && (!isInt32 || *limits.Minimum > math.MinInt32) {
		markers = append(markers, fmt.Sprint(prefix, "Minimum=", *limits.Minimum))
	} else if isInt32 {
		markers = append(markers, fmt.Sprint(prefix, "Minimum=", math.MinInt32))
	}
	if limits.Maximum != nil && (!isInt32 || *limits.Maximum < math.MaxInt32) {
		markers = append(markers, fmt.Sprint(prefix, "Maximum=", *limits.Maximum))
	} else if isInt32 {
		markers = append(markers, fmt.Sprint(prefix, "Maximum=", math.MaxInt32))
	}
	return markers
}

func textMarkers(key *manifests.Key) (markers []string) {
	limits := key.Limits
	if key.Enum != nil {
		var words []string
		for _, word := range key.Enum {
			words = append(words, strconv.Quote(manifests.TextAt(word)))
		}
		return []string{validation + "Enum=" + strings.Join(words, ";")}
	}
	if limits.Version != nil {
		return versionMarkers(key)
	}
	if limits.MinLength != nil && *limits.MinLength > 0 {
		markers = append(markers, fmt.Sprint(validation, "MinLength=", *limits.MinLength))
	} else if key.Default != nil && !key.CanBeEmpty { // An empty text could not be told from none.
		markers = append(markers, validation+"MinLength=1")
	}
	if limits.MaxLength != nil {
		markers = append(markers, fmt.Sprint(validation, "MaxLength=", *limits.MaxLength))
	}
	switch brackets := limits.Brackets; {
	case brackets != nil:
		pattern := "^(" + regexp.QuoteMeta(brackets.Open) + manifests.BracketedWord + regexp.QuoteMeta(brackets.Close) + ")?$"
		markers = append(markers, fmt.Sprintf("%sPattern=%q", validation, pattern))
	case limits.Pattern != "":
		markers = append(markers, fmt.Sprintf("%sPattern=%q", validation, limits.Pattern))
	case key.Parent != nil && key.Root().Limits.IsTemplate:
		markers = append(markers, fmt.Sprintf("%sPattern=%q", validation, noTemplate))
	}
	if limits.Forbidden != "" {
		class := "[" + strings.Replace(limits.Forbidden, "A", "A-Z", 1) + "]"
		markers = append(markers, RuleMarker("!self.matches('"+class+"')", key.String()+" cannot have any of "+class+": the chart would change them, and the operator does not"))
	}
	if limits.IsTemplate {
		markers = append(markers, RuleMarker("!self.contains('{{')", key.String()+" cannot be a template: the chart would run it, and the operator does not"))
	}
	return markers
}

func versionMarkers(key *manifests.Key) []string {
	const base, maxLength = 10000, 16
	oldest := key.Limits.Version
	rule := "self.matches('^" + oldest.Prefix + "[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}$')"
	if number := (oldest.Numbers[0]*base+oldest.Numbers[1])*base + oldest.Numbers[2]; number > 0 {
		rule += fmt.Sprintf(" && [self.findAll('[0-9]+')].all(n, (int(n[0]) * %d + int(n[1])) * %[1]d + int(n[2]) >= %d)", base, number)
	}
	if key.Default == nil {
		rule = "size(self) == 0 || " + rule
	}
	message := fmt.Sprintf("%s must be a version of the form %s, and no older: the operator's builders cover no other", key, oldest)
	return []string{fmt.Sprint(validation, "MaxLength=", maxLength), RuleMarker(rule, message)}
}

// UncheckedLimits returns the keys whose types take no marker for their limits.
func (s *Spec) UncheckedLimits(set *manifests.Set) (names []string) {
	for _, key := range set.Keys {
		t, limits := pointee(s.fields[key].Type), key.Limits
		isOfText := key.Enum != nil || limits.Pattern != "" || limits.MinLength != nil
		isOfNumber := limits.Minimum != nil || limits.Maximum != nil
		if isOfText && !isText(t) || isOfNumber && !isInteger(t) {
			names = append(names, key.String())
		}
	}
	return names
}

// RefusalMarkers returns those for the kind's type that make the chart's checks, and the messages of the checks that CEL cannot make.
// No rule is repeated, since Server-Side Apply would refuse the CRD for that.
func (s *Spec) RefusalMarkers(refusals []manifests.Refusal) (markers, unchecked []string) {
	rules := sets.New[string]()
	for _, refusal := range refusals {
		switch rule := s.ruleAgainst(refusal.When); {
		case rule == "":
			unchecked = append(unchecked, refusal.Message)
		case !rules.Has(rule):
			rules.Insert(rule)
			markers = append(markers, RuleMarker(rule, refusal.Message))
		}
	}
	return markers, unchecked
}

// ruleAgainst returns nothing for a condition that CEL cannot state.
func (s *Spec) ruleAgainst(condition manifests.Condition) string {
	var alternatives []string
	for _, tests := range condition {
		var all []string
		for _, test := range tests {
			rule := s.ruleOf(test)
			if rule == "" {
				return ""
			}
			all = append(all, rule)
		}
		alternatives = append(alternatives, strings.Join(all, " && "))
	}
	return "!(" + strings.Join(alternatives, " || ") + ")"
}

var (
	celName     = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*(_[a-zA-Z0-9]+)*$`)
	celReserved = strings.Fields("true false null in as break const continue else for function if import let loop package namespace return var void while")
)

// ruleOf takes the chart's default for a field that is not set.
func (s *Spec) ruleOf(test manifests.Test) string {
	key, optional := test.Key, "self.spec"
	for _, name := range key.Path {
		if !celName.MatchString(name) || slices.Contains(celReserved, name) {
			return ""
		}
		optional += ".?" + name
	}
	not, equals, differs := "", " == ", " != "
	if test.IsNegated {
		not, equals, differs = "!", " != ", " == "
	}
	t := pointee(s.fields[key].Type)
	hasDefault := !manifests.IsEmpty(key.Default)
	switch {
	case test.Operator == manifests.HasItem:
		return ""
	case test.Operator == manifests.IsSet:
		return not + optional + ".hasValue()"
	case key.Shape == manifests.Switch:
		return fmt.Sprintf("%s%s.orValue(%t)", not, optional, hasDefault)
	case key.Shape == manifests.Sequence || key.Shape == manifests.Dictionary && t.String() == stringMap:
		return fmt.Sprintf("%s%s.optMap(all, size(all) > 0).orValue(%t)", not, optional, hasDefault)
	case !isInteger(t) && !isText(t):
		if test.Operator == manifests.Equals || hasDefault {
			return ""
		}
		return not + optional + ".hasValue()"
	}
	literal := func(value manifests.Value) string {
		fitted, _ := fit(t, value) // One that does not fit is refused elsewhere.
		if number, isNumber := fitted.(int64); isNumber || isInteger(t) {
			return strconv.FormatInt(number, 10)
		}
		return celText(manifests.TextAt(fitted))
	}
	value := optional + ".orValue(" + literal(key.Default) + ")"
	if test.Operator == manifests.Equals {
		return value + equals + literal(test.Operand)
	}
	return value + differs + literal(nil)
}
