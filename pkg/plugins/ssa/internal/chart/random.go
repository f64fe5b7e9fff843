package chart

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// placeOf names a place in a way that holds in other renderings too: by the name beside it, and by no index.
func placeOf(o *manifests.Object, path manifests.Path) string {
	beside := ""
	if path.Field(0) == "value" {
		beside = manifests.TextAt(manifests.At(o.Content, path[:len(path)-1]...), "name")
	}
	return fmt.Sprint(o.Template(), o.GroupVersionKind().Kind, path.Field(1), path.Field(0), beside)
}

var (
	password = regexp.MustCompile(`^[[:graph:]]{1,256}$`)
	hash     = regexp.MustCompile(`\b[0-9a-f]{8,64}\b`)
	// encoded matches a number, a UUID, and bytes in hex or base64. A program that reads one may take nothing else.
	encoded      = regexp.MustCompile(`^([0-9a-f-]+|[[:alnum:]+/]+=+)$`)
	alphanumeric = regexp.MustCompile(`[[:alnum:]]`)
)

// isPlainPassword reports whether two draws of a random text show no form that a generated password would lack.
func isPlainPassword(a, b string) bool {
	const minFixedPart = 4
	if !password.MatchString(a) || len(a) != len(b) || len(a) <= minFixedPart {
		return false
	}
	end := len(a) - minFixedPart
	hasFixedPart := a[:minFixedPart] == b[:minFixedPart] || a[end:] == b[end:]
	layout := alphanumeric.ReplaceAllString(a, "x")
	hasSeparators := strings.Trim(layout, "x") != "" && layout == alphanumeric.ReplaceAllString(b, "x")
	isEncoded := encoded.MatchString(a) && encoded.MatchString(b)
	return !hasFixedPart && !hasSeparators && !isEncoded
}

// findRandom renders each set of values twice. For each place that differs, it notes whether all of it is random.
// A third rendering, under another name, shows the hashes of that.
func (r *renderer) findRandom(all []manifests.Map) {
	type renderings struct{ first, second, renamed []*manifests.Object }
	parse := func(output string, _ error) (objects []*manifests.Object) { // Values that do not render have no random places.
		for _, document := range yamldoc.Split([]byte(output)) {
			set, _ := manifests.ParseRendered(string(document), r.options.Scope, r.hashed)
			objects = append(objects, set.Objects...)
		}
		return objects
	}
	for _, p := range inParallel(all, func(values manifests.Map) renderings {
		values = r.withWaivers(markedRelease, values)
		return renderings{parse(r.render(markedRelease, values)), parse(r.template(markedRelease, values, skipSchema)), parse(r.render(markedRelease+"x", values))}
	}) {
		for i, o := range p.first[:min(len(p.first), len(p.renamed))] {
			for _, path := range differingPaths(o.Content, p.renamed[i].Content, nil) {
				own, other := hash.FindAllString(manifests.TextAt(o.Content, path...), -1), hash.FindAllString(manifests.TextAt(p.renamed[i].Content, path...), -1)
				if !slices.Equal(own, other) {
					r.hashes[placeOf(o, path)] = own
				}
			}
		}
		r.noteRandom(p.first, p.second)
	}
	r.documents.results.Clear()
}

// noteRandom compares two renderings of the same values. A text that stands at two places is no plain password,
// since each place would get its own.
func (r *renderer) noteRandom(first, second []*manifests.Object) {
	placesOf := map[string][]string{}
	for i, o := range first[:min(len(first), len(second))] {
		passwords, isKept := map[string]string{}, true
		for _, path := range differingPaths(o.Content, second[i].Content, nil) {
			place := placeOf(o, path)
			a, b := manifests.TextAt(o.Content, path...), manifests.TextAt(second[i].Content, path...)
			wasPlain, isKnown := r.random[place]
			r.random[place] = isPlainPassword(a, b) && (wasPlain || !isKnown)
			r.randomLengths[place] = append(r.randomLengths[place], len(a))
			if path[0] == "stringData" {
				passwords[place], isKept = a, isKept && r.random[place]
			}
		}
		if !isKept { // Whoever makes that Secret by hand can copy the password into it.
			continue
		}
		for place, text := range passwords {
			placesOf[text] = append(placesOf[text], place)
		}
	}
	for _, places := range placesOf {
		for _, place := range places {
			r.random[place] = r.random[place] && len(places) == 1
		}
	}
}

var longWord = regexp.MustCompile(`[[:alnum:]]{4,}`)

// findMoreRandom looks at each place that has a word which is neither in the chart nor in the values. A chart makes up a password
// only while its key is empty and some switches are on, and no values file need have that mixture.
func (l *learner) findMoreRandom(all []settings) {
	const maxTests = 4 // A place may have another fixed word for each value, such as a hash.
	var again []manifests.Map
	for i, unknown := range inParallel(all, l.unknownWords) {
		isNew := false
		for place, words := range unknown {
			slices.Sort(words)
			joined := strings.Join(words, " ")
			if tested := l.testedWords[place]; len(tested) < maxTests && !slices.Contains(tested, joined) {
				l.testedWords[place], isNew = append(tested, joined), true
			}
		}
		if isNew {
			again = append(again, all[i].values())
		}
	}
	if again != nil {
		l.findRandom(again)
	}
}

// unknownWords returns, for each place, those that are neither in the chart nor in the values.
func (l *learner) unknownWords(s settings) map[string][]string {
	r, _ := l.renderSettings(s) // One that fails shows nothing.
	given := manifests.Signature(s.values())
	unknown := map[string][]string{}
	for _, o := range r.actual {
		manifests.Walk(o.Content, nil, func(path manifests.Path, value manifests.Value) {
			for _, word := range longWord.FindAllString(manifests.TextAt(value), -1) {
				if !l.source.words.Has(word) && !textMark.MatchString(word) && !strings.Contains(given, word) {
					unknown[placeOf(o, path)] = append(unknown[placeOf(o, path)], word)
				}
			}
		})
	}
	return unknown
}

// replaceRandom has a password generated once. What else is random cannot be had, and so is left out.
func (r *renderer) replaceRandom(o *manifests.Object, values manifests.Map) (notes []string, isKept bool) {
	isKept = true
	manifests.Walk(o.Content, nil, func(path manifests.Path, value manifests.Value) {
		text, isText := value.(string)
		if !isText || len(r.random)+len(r.hashes) == 0 {
			return
		}
		isAll, isRandom := r.random[placeOf(o, path)]
		holder, name := manifests.AsMap(manifests.At(o.Content, path[:len(path)-1]...)), path[len(path)-1]
		switch {
		case holder == nil:
		case !isRandom && r.hashes[placeOf(o, path)] != nil:
			rest := r.hashes[placeOf(o, path)]
			holder[name] = hash.ReplaceAllStringFunc(text, func(own string) string {
				if len(rest) > 0 {
					own, rest = rest[0], rest[1:]
				}
				return own
			})
			notes = append(notes, o.Describe(path, "not exact: the chart puts a hash of the release's name here, and the builder has a fixed one. Edit it by hand"))
		case !isRandom || r.isFromChart(text):
		case path[0] == "stringData" && isAll && (!slices.Contains(r.randomLengths[placeOf(o, path)], len(text)) || strings.Contains(text, markedRelease)):
			// Under other switches, the chart has something else in the password's place.
		case path.String() == "metadata.name" && strings.Contains(text, "-"):
			holder[name] = text[:strings.LastIndex(text, "-")]
		case path[0] == "stringData" && isGiven(text, values, isAll):
		case path[0] == "stringData" && isAll:
			holder[name] = manifests.Generated + strconv.Itoa(len(text))
		case path[0] == "stringData":
			isKept = false
			notes = append(notes, o.Describe(path, "the Secret is left out, as the chart makes this anew each time, and it has a special form or stands at two places. "+
				"Create it for each new parent, or have cert-manager do so; a release that is taken over keeps its own"))
		default:
			delete(holder, name)
			notes = append(notes, o.Describe(path, "left out, as the chart makes it anew each time"))
		}
	})
	return notes, isKept
}

// isFromChart reports whether a text stands in the templates or the defaults, so that it cannot be random.
func (r *renderer) isFromChart(text string) bool { return strings.Contains(r.chartText, text) }

// isGiven reports whether a text at a random place comes from the values this time.
func isGiven(text string, values manifests.Map, isAll bool) (isGiven bool) {
	manifests.Walk(values, nil, func(path manifests.Path, value manifests.Value) {
		if given := strings.TrimSpace(fmt.Sprint(value)); given != "" {
			isGiven = isGiven || given == strings.TrimSpace(text) || !isAll && credential.MatchString(path.Field(0)) && strings.Contains(text, given)
		}
	})
	return isGiven
}
