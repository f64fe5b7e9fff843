package manifests

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// follower tells the instance's name and namespace from words that only look the same.
type follower struct {
	*Set
	instance, namespace string
	names               []string         // of objects, which have more than the instance's
	clusterNames        []string         // of cluster-scoped objects, which have the namespace's to be unique
	services            sets.Set[string] // by name
	instanceKeys        sets.Set[string] // the labels that tell one instance from another
	// distinct are those of the two that cannot be there by chance, such as release-name.
	distinct                     sets.Set[string]
	isAlsoOtherWord, hasFollowed bool
}

func newFollower(s *Set, instance, namespace string, all []*Object) *follower {
	f := &follower{Set: s, instance: instance, namespace: namespace, services: sets.New[string](), distinct: sets.New[string](),
		instanceKeys: sets.New(instanceLabel, "instance", "release")}
	for _, word := range []string{instance, namespace} {
		if strings.ContainsAny(word, "-0123456789") && !strings.HasPrefix(word, "kube-") {
			f.distinct.Insert(word)
		}
	}
	for _, o := range all {
		if o.is("Service") {
			f.services.Insert(o.Name())
		}
		if !o.IsNamespaced && wordIndex(o.Name(), namespace) >= 0 && wordIndex(o.Name(), instance) >= 0 && wordIndex(instance, namespace) < 0 {
			f.clusterNames = append(f.clusterNames, o.Name())
		}
		if at := wordIndex(o.Name(), instance); at >= 0 && o.Name() != instance && !o.is(crdKind) {
			// A chart's names start alike, also those that it only refers to.
			next, _, _ := strings.Cut(strings.TrimPrefix(o.Name()[at+len(instance):], "-"), "-")
			f.names = append(f.names, o.Name(), strings.TrimSuffix(o.Name()[:at]+instance+"-"+next, "-"))
		}
	}
	for _, o := range all {
		Walk(o.Content, nil, f.learn)
	}
	return f
}

func (f *follower) learn(path Path, value Value) {
	text := TextAt(value)
	if isNeverName(path) && !f.isFullName(path, text) {
		f.isAlsoOtherWord = f.isAlsoOtherWord || wordIndex(text, f.instance) >= 0
		for word := range f.distinct {
			if wordIndex(text, word) >= 0 {
				f.distinct.Delete(word)
			}
		}
	}
	// If nothing else in a selector follows, two parents would select each other's pods.
	var bare []string
	for key, member := range AsMap(value) {
		if !IsSelector(path) || TextAt(member) != f.instance && strings.HasPrefix(TextAt(member), f.instance+"-") || f.instanceKeys.Has(key) {
			return
		} else if TextAt(member) == f.instance {
			bare = append(bare, key)
		}
	}
	f.instanceKeys.Insert(bare...)
}

// isFullName reports whether the label for the software's name has an object's, as some charts have it.
func (f *follower) isFullName(path Path, text string) bool {
	return path.Field(0) == "app.kubernetes.io/name" && slices.Contains(f.names, text) &&
		slices.ContainsFunc(f.Objects, func(o *Object) bool { return strings.HasSuffix(o.label, " "+text) })
}

// IsSelector reports whether a path may lead to a map of labels that selects objects.
func IsSelector(path Path) bool { return path.Field(0) == "matchLabels" || path.Field(0) == "selector" }

// isNeverName reports whether a field says what the software is, and not which instance of it.
func isNeverName(path Path) bool {
	return slices.Contains([]string{"image", "apiVersion", "kind", "apiGroup", "apiGroups", "resources", "verbs", "helm.sh/chart", "chart",
		"app.kubernetes.io/name", "app.kubernetes.io/component", "app.kubernetes.io/part-of"}, path.Field(0))
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

func isWordAt(text, word string, at int) bool {
	end := at + len(word)
	return word != "" && at >= 0 && end <= len(text) && strings.HasPrefix(text[at:], word) &&
		(at == 0 || !isAlphanumeric(text[at-1])) && (end == len(text) || !isAlphanumeric(text[end]))
}

func wordIndex(text, word string) int {
	for at := range len(text) {
		if isWordAt(text, word, at) {
			return at
		}
	}
	return -1
}

// place is one occurrence of a word.
type place struct {
	path Path
	text string
	at   int
	// before is the text up to it, with the replacements so far. It starts with the name of the setting that it is a value of.
	before, after string
	label         string // the key, if it is in the value of a label
}

// follow returns a text with its replacements, and notes those in free text.
func (f *follower) follow(o *Object, path Path, text string, isKey bool) string {
	if isKey && path.Field(0) != "data" && path.Field(0) != annotationsField && path.Field(0) != labelsField && !IsSelector(path) {
		return text
	}
	const context = 80
	p, setting := place{path: path, text: text}, ""
	if !isKey {
		p.label, setting = labelKey(o, path), settingName(o, path)
	}
	var result strings.Builder
	var kept bool
	for p.at < len(text) {
		word, replacement := text[p.at:p.at+1], text[p.at:p.at+1]
		isNamespace, isInstance := isWordAt(text, f.namespace, p.at), isWordAt(text, f.instance, p.at)
		if isNamespace || isInstance {
			p.before = setting + result.String()[max(result.Len()-context, 0):]
		}
		if isNamespace && f.isNamespace(p.upTo(f.namespace)) {
			word, replacement = f.namespace, ParentNamespace
		} else if isInstance && f.isInstance(p.upTo(f.instance), isKey) {
			word, replacement, f.hasFollowed = f.instance, ParentName, true
		} else if isInstance || isNamespace && doubtfulFlag.MatchString(p.before) {
			kept = true
		}
		result.WriteString(replacement)
		p.at += len(word)
	}
	if p.label == "" && !isReference(path) && !isNamespaceField(path) && !isNeverName(path) {
		f.report(o, path, text, result.String(), kept && path.Field(0) != nameField && !strings.HasSuffix(strings.ToLower(path.Field(0)), "port"))
	}
	return result.String()
}

func (p place) upTo(word string) place {
	p.after = p.text[p.at+len(word):]
	return p
}

// isInOneOf reports whether the word here is part of one of some names.
func (p place) isInOneOf(names []string, word string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return isWordAt(p.text, name, p.at-wordIndex(name, word)) })
}

// report prints each line of free text that has a replacement, or a doubtful word without one.
func (f *follower) report(o *Object, path Path, text, result string, hasKept bool) {
	if text == result && !hasKept {
		return
	}
	for line := range strings.Lines(result) {
		if strings.ContainsAny(line, ParentName+ParentNamespace) {
			f.Note(o, path, "now %s", excerpt(line))
		} else if hasKept && (wordIndex(line, f.instance) >= 0 || wordIndex(line, f.namespace) >= 0) {
			f.Note(o, path, "stays %s", excerpt(line))
		}
	}
}

func excerpt(line string) string { return strconv.Quote(Display(strings.TrimSpace(line))) }

// labelKey returns the label that a value is for, or nothing.
func labelKey(o *Object, path Path) string {
	switch above := path.Field(1); {
	case above == labelsField || above == "matchLabels" || above == "selector":
		return path.Field(0)
	case above == "matchExpressions" && path.Field(0) == "values":
		return TextAt(o.Content, path[:len(path)-2].With("key")...)
	}
	return ""
}

// settingName returns the variable, the key or the flag that a text is the value of.
func settingName(o *Object, path Path) string {
	holder, last := At(o.Content, path[:len(path)-1]...), path[len(path)-1]
	if i, err := strconv.Atoi(last); err == nil && i > 0 && strings.HasPrefix(TextAt(holder, strconv.Itoa(i-1)), "-") {
		return TextAt(holder, strconv.Itoa(i-1)) + "="
	} else if last == "value" {
		return TextAt(holder, nameField) + "="
	}
	return last + "="
}
