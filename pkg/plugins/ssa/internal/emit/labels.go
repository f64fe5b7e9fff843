package emit

import (
	"errors"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

const stringMap, labelsPackage = "map[string]string", "k8s.io/apimachinery/pkg/labels"

var plainWords = regexp.MustCompile(`^[a-z][a-z-]{0,24}$`)

// labelSet is labels that stand in several places, and so get a function.
type labelSet struct {
	entries manifests.Map
	users   []*manifests.Object
	// A selector is never built on plain labels, since those change with a version and a selector cannot.
	isSelector   bool
	name, source string // the source is written once it is used
}

func isLabels(path manifests.Path, fields manifests.Map) bool {
	for _, value := range fields {
		if _, isText := value.(string); !isText {
			return false
		}
	}
	return len(fields) > 0 && (path.Field(0) == "labels" || manifests.IsSelector(path))
}

// fixedLabels returns the entries that a map always has. It returns none if they are inside a loop.
func (g *generator) fixedLabels(value manifests.Value) manifests.Map {
	entries := maps.Clone(manifests.AsMap(value))
	maps.DeleteFunc(entries, func(_ string, member manifests.Value) bool { return isDynamic(member) })
	if g.set.Terms.ReadsItems(entries) {
		return nil
	}
	return entries
}

func (g *generator) findLabelSets() {
	var all []*labelSet
	add := func(entries manifests.Map, user *manifests.Object, isSelector bool) {
		i := slices.IndexFunc(all, func(s *labelSet) bool { return maps.Equal(s.entries, entries) })
		if i < 0 {
			i, all = len(all), append(all, &labelSet{entries: entries})
		}
		all[i].users, all[i].isSelector = append(all[i].users, user), all[i].isSelector || isSelector
	}
	common, labelled := g.commonLabels()
	for _, o := range labelled {
		add(common, o, false)
	}
	for _, o := range g.set.Objects {
		g.set.Terms.Visit(o.Content, nil, func(path manifests.Path, value manifests.Value) {
			if entries := g.fixedLabels(value); isLabels(path, entries) {
				add(entries, o, manifests.IsSelector(path))
			}
		})
	}
	for _, s := range all {
		if len(s.users) < 2 {
			continue
		}
		suffix := "Labels"
		if s.isSelector {
			suffix = "Selector"
		}
		first := manifests.Camel(g.set.ShortName(s.users[0]))
		names := []string{manifests.Camel(g.sharedName(s.users)) + suffix}
		if component := manifests.TextAt(s.entries, "app.kubernetes.io/component"); plainWords.MatchString(component) {
			names = append(names, manifests.Camel(component)+suffix)
		}
		s.name = g.declare(append(names, first+suffix, first+manifests.Camel(s.users[0].GroupVersionKind().Kind)+suffix)...)
		g.labelSets = append(g.labelSets, s)
	}
}

// commonLabels returns those that are on every object that has any, and those objects if there are several.
func (g *generator) commonLabels() (common manifests.Map, labelled []*manifests.Object) {
	for _, o := range g.set.Objects {
		if own := g.fixedLabels(manifests.At(o.Content, "metadata", "labels")); isLabels(manifests.Path{"labels"}, own) {
			if labelled = append(labelled, o); common == nil {
				common = maps.Clone(own)
			}
			maps.DeleteFunc(common, func(key string, value manifests.Value) bool { return own[key] != value })
		}
	}
	if len(common) == 0 || len(labelled) < 2 {
		return nil, nil
	}
	return common, labelled
}

// sharedName returns the words that the short names of some objects start with.
func (g *generator) sharedName(objects []*manifests.Object) string {
	words := strings.Split(g.set.ShortName(objects[0]), "-")
	for _, o := range objects {
		for !strings.HasPrefix(g.set.ShortName(o)+"-", strings.Join(words, "-")+"-") && len(words) > 0 {
			words = words[:len(words)-1]
		}
	}
	return strings.Join(words, "-")
}

// labels returns the expression for a map of labels: the largest shared set that is in it, and the rest.
func (b *body) labels(entries manifests.Map, isSelector bool) string {
	return b.labelsOn(entries, isSelector, len(entries))
}

func (b *body) labelsOn(entries manifests.Map, isSelector bool, maxBase int) string {
	base := &labelSet{}
	for _, s := range b.labelSets {
		isWithin := !slices.ContainsFunc(sortedKeys(s.entries), func(key string) bool { return entries[key] != s.entries[key] })
		if isWithin && len(base.entries) < len(s.entries) && len(s.entries) <= maxBase && (s.isSelector || !isSelector) {
			base = s
		}
	}
	rest := maps.Clone(entries)
	maps.DeleteFunc(rest, func(key string, _ manifests.Value) bool { return base.entries[key] != nil })
	literal := b.mapLiteral(types.NewMap(types.Typ[types.String], types.Typ[types.String]), rest, nil)
	if base.entries == nil {
		return literal
	}
	if base.source == "" {
		own := b.newBody(b.object)
		entries := own.labelsOn(base.entries, base.isSelector, len(base.entries)-1)
		base.source, b.err = own.finish(base.name, stringMap, entries), errors.Join(b.err, own.err)
	}
	call := base.name + "(" + b.parent() + ")"
	if len(rest) == 0 {
		return call
	}
	return b.Import(labelsPackage) + ".Merge(" + call + ", " + literal + ")"
}

func (g *generator) labelFunctions() string {
	var text strings.Builder
	for _, s := range g.labelSets {
		if s.source != "" && s.isSelector {
			text.WriteString("// " + s.name + " selects pods, and a workload's selector cannot change.\n")
		}
		if s.source != "" {
			text.WriteString(s.source + "\n")
		}
	}
	return text.String()
}
