package manifests

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// Inputs are a parent, as far as its children depend on it. Evaluating with them gives what the builders will.
// They are for one goroutine, and must not change once they are in use.
type Inputs struct {
	Terms *Terms
	Name  string
	// Values have the defaults merged in.
	Values map[*Key]Value

	outer *Inputs
	// written has the text of each Reference so far, since YAML is slow to write and long texts ask for it often.
	written map[*Reference]string
}

// Value returns that of a key.
func (in *Inputs) Value(key *Key) Value {
	if key.Parent != nil && key.Parent.Shape == Group {
		return AsMap(in.Value(key.Parent))[key.Path[len(key.Path)-1]]
	} else if value, exists := in.Values[key]; exists || in.outer == nil {
		return value
	}
	return in.outer.Value(key)
}

// Items returns the inputs for each item of a key, in order.
func (in *Inputs) Items(of *Key) (all []*Inputs) {
	value := in.Value(of)
	for _, item := range AsList(value) {
		all = append(all, in.with(map[*Key]Value{of.Item: item}))
	}
	for _, name := range slices.Sorted(maps.Keys(AsMap(value))) {
		all = append(all, in.with(map[*Key]Value{of.Item: AsMap(value)[name], of.Name: name}))
	}
	return all
}

func (in *Inputs) with(values map[*Key]Value) *Inputs {
	return &Inputs{Terms: in.Terms, Name: in.Name, Values: values, outer: in}
}

// IsEmpty reports whether a template's if would take a value for false.
func IsEmpty(value Value) bool {
	switch value := value.(type) {
	case Map:
		return len(value) == 0
	case List:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

// Passes reports whether a test does. A parent counts as new.
func (in *Inputs) Passes(test Test) bool {
	var passes bool
	switch test.Operator {
	case IsTrue:
		passes = !IsEmpty(in.Value(test.Key))
	case IsSet:
		passes = in.Value(test.Key) != nil
	case Equals:
		passes = in.Value(test.Key) == test.Operand
	case HasItem:
		passes = slices.Contains(AsList(in.Value(test.Key)), test.Operand)
	case NameContains:
		passes = strings.Contains(in.Name, in.Text(TextAt(test.Operand)))
	}
	return passes != test.IsNegated
}

// Holds reports whether a condition does.
func (in *Inputs) Holds(condition Condition) bool {
	return condition == nil || slices.ContainsFunc(condition, func(tests []Test) bool {
		return !slices.ContainsFunc(tests, func(test Test) bool { return !in.Passes(test) })
	})
}

// Evaluate returns a value as plain JSON. The parent's name and namespace stay placeholders.
func (in *Inputs) Evaluate(value Value) Value {
	switch value := value.(type) {
	case string:
		return in.Text(value)
	case *Reference:
		return value.compute(in.Value(value.Key))
	case *Choice:
		if in.Holds(value.When) {
			return in.Evaluate(value.Then)
		}
		return in.Evaluate(value.Else)
	case Map:
		return in.evaluateMap(value)
	case List:
		return in.evaluateList(value)
	}
	return value
}

func (in *Inputs) evaluateMap(fields Map) Map {
	result := Map{}
	for _, name := range slices.Sorted(maps.Keys(fields)) { // An Each comes last, and so overrides.
		if IsEachName(name) {
			for _, part := range in.expand(fields[name]) {
				maps.Copy(result, AsMap(part))
			}
		} else if value := in.Evaluate(fields[name]); value != nil {
			result[in.Text(name)] = value
		}
	}
	return result
}

func (in *Inputs) evaluateList(items List) List {
	result := List{}
	for _, item := range items {
		switch item.(type) {
		case *Choice, *Each:
			for _, part := range in.expand(item) {
				result = append(result, AsList(part)...)
			}
		default:
			result = append(result, in.Evaluate(item))
		}
	}
	return result
}

// expand returns the lists or maps that a member adds to the one that it is in.
func (in *Inputs) expand(member Value) (parts []Value) {
	switch member := member.(type) {
	case *Choice:
		if in.Holds(member.When) {
			return in.expand(member.Then)
		}
		return in.expand(member.Else)
	case *Each:
		if member.Body == nil {
			return []Value{in.Value(member.Of)}
		}
		for _, item := range in.Items(member.Of) {
			parts = append(parts, item.Evaluate(member.Body))
		}
		return parts
	}
	return []Value{in.Evaluate(member)}
}

// Text returns a text with its terms evaluated.
func (in *Inputs) Text(text string) string {
	if !strings.ContainsFunc(text, IsTerm) {
		return text
	}
	var result strings.Builder
	for _, r := range text {
		switch term := in.Terms.Of(string(r)).(type) {
		case *Reference:
			result.WriteString(in.write(term))
		case *Choice:
			result.WriteString(TextAt(in.Evaluate(term)))
		case *Repeat:
			result.WriteString(in.repeat(term))
		default:
			result.WriteRune(r)
		}
	}
	return result.String()
}

func (in *Inputs) write(r *Reference) string {
	if in.written == nil {
		in.written = map[*Reference]string{}
	}
	if _, isKnown := in.written[r]; !isKnown {
		in.written[r] = r.Write(in.Value(r.Key))
	}
	return in.written[r]
}

func (in *Inputs) repeat(r *Repeat) string {
	var rounds []string
	if r.Over != nil {
		for _, item := range in.Items(r.Over) {
			rounds = append(rounds, item.Text(r.Body))
		}
		return strings.Join(rounds, r.Separator)
	}
	to, _ := in.Evaluate(r.To).(int64)
	body := in.Text(r.Body)
	for i := r.From; i < to; i++ {
		rounds = append(rounds, strings.ReplaceAll(body, Counter, strconv.FormatInt(i, 10)))
	}
	return strings.Join(rounds, r.Separator)
}

// compute takes a number that is not set for zero, as a template does.
func (r *Reference) compute(value Value) Value {
	if r.Formula == (Formula{}) {
		return value
	}
	number, _ := value.(int64)
	return r.Formula.Of(number)
}

// Write returns a value of the key as text, as the helpers of the package apply do.
func (r *Reference) Write(value Value) string {
	value = r.compute(value)
	var text string
	switch {
	case r.Format == JSON:
		return Signature(value)
	case r.Format == Major:
		return strings.Split(strings.TrimPrefix(TextAt(value), "v"), ".")[0]
	case r.Format == Inner:
		return strings.TrimSuffix(strings.TrimPrefix(TextAt(value), r.Key.Limits.Brackets.Open), r.Key.Limits.Brackets.Close)
	case r.Format == Joined:
		var items []string
		for _, item := range AsList(value) {
			items = append(items, fmt.Sprint(item))
		}
		return strings.Join(items, r.Separator)
	case r.Format == YAML:
		data, _ := yaml.Marshal(value) // This cannot fail for what was decoded from JSON.
		text = string(data)
	case value != nil:
		text = fmt.Sprint(value)
	}
	if r.Format == Plain {
		return text
	}
	if r.Format != LinesWithEnd {
		text = strings.TrimSuffix(text, "\n")
	}
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", r.Indent))
}
