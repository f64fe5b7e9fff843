package chart

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// This file has what a chart learns from the cluster and from its release, and not from its values.

var (
	capability = regexp.MustCompile(`APIVersions\.Has "([\w./-]+)"`)
	// Helm's own list of APIs has each alpha and beta that client-go has a type for.
	builtinPrerelease = regexp.MustCompile(`^(?:[a-z]+|[a-z.]+\.k8s\.io)/v\d+(?:alpha|beta)\d+$`)
	revision          = regexp.MustCompile(`\.Release\.Revision\b`)
	releaseTest       = regexp.MustCompile(`\b(?:eq|ne|hasPrefix|hasSuffix|contains|regexMatch) (?:"[^"]+" \S*\.Release\.Name|\S*\.Release\.Name(?:space)? "[^"])`)
	lookupCall        = regexp.MustCompile(`[({\s]lookup\s+["$.(]`)
)

// findAPIs notes the third parties' APIs that the chart asks for. Their objects are skipped where they are absent.
// OpenShift's are left out, since charts take them for a sign to change other objects.
func (l *learner) findAPIs() {
	for _, match := range capability.FindAllStringSubmatch(l.source.templates, -1) {
		group, rest, _ := strings.Cut(match[1], "/")
		version, _, _ := strings.Cut(rest, "/")
		isThirdParty := strings.Contains(group, ".") && !strings.HasSuffix(group, ".openshift.io")
		if isThirdParty && !slices.Contains(l.apis, match[1]) && l.options.CheckKind(schema.GroupVersionKind{Group: group, Version: version, Kind: "Any"}) == nil {
			l.apis = append(l.apis, match[1])
		}
	}
}

// useCopy has Helm render a copy of the chart, if a template has to change. The result removes the copy.
func (l *learner) useCopy() (remove func(), err error) {
	changed := maps.Clone(l.source.files)
	for _, name := range changed.templates() {
		changed[name] = capability.ReplaceAllFunc(changed[name], l.hideUnserved)
		// An RSA key takes seconds to make, and no random key becomes part of a builder.
		changed[name] = bytes.ReplaceAll(changed[name], []byte(`genPrivateKey "rsa"`), []byte(`genPrivateKey "ecdsa"`))
	}
	if maps.EqualFunc(changed, l.source.files, bytes.Equal) {
		return func() {}, nil
	}
	dir, err := os.MkdirTemp("", "chart")
	if err != nil {
		return func() {}, err
	}
	l.dir = dir
	return func() { _ = os.RemoveAll(dir) }, changed.write(dir)
}

// hideUnserved changes a test for an API which a cluster lacks, so that it fails. No flag removes one from Helm's list.
func (l *learner) hideUnserved(call []byte) []byte {
	api := string(capability.FindSubmatch(call)[1])
	if !builtinPrerelease.MatchString(api) || slices.Contains(l.apis, api) {
		return call
	}
	return bytes.Replace(call, []byte(`"`), []byte(`"unserved.`), 1)
}

// noteFixedFacts names the places that follow something which the builders take as fixed.
func (l *learner) noteFixedFacts(set *manifests.Set) {
	if strings.Contains(l.source.templates, ".Release.IsUpgrade") || strings.Contains(l.source.templates, ".Release.IsInstall") {
		note(set, "The chart gives something else at an upgrade, and the builders always give what it does at an install",
			l.changesWith(l.apis, "--is-upgrade"))
	}
	if len(l.apis) > len(l.options.APIs) {
		places := slices.DeleteFunc(l.changesWith(l.options.APIs), func(p place) bool { return !l.isBuiltin(p.object) })
		note(set, "The chart gives something else in a cluster that lacks "+strings.Join(l.apis[len(l.options.APIs):], " or ")+
			", and the builders give what it does in one that has them", places)
	}
	for _, fact := range []struct {
		pattern *regexp.Regexp
		text    string
	}{
		{revision, "reads the release's revision, which is always 1 in the builders"},
		{releaseTest, "looks for a text in the release's name or namespace, and the builders give what it does without that"},
		{lookupCall, "looks objects up in the cluster, and the builders give what it does if there are none"},
	} {
		if names := l.source.filesWith(fact.pattern); names != nil {
			set.Notes = append(set.Notes, fmt.Sprintf("The chart %s: %s", fact.text, strings.Join(names, ", ")))
		}
	}
}

// changesWith returns the places that differ, with any values file, if Helm is told otherwise.
func (l *learner) changesWith(apis []string, flags ...string) []place {
	return slices.Concat(inParallel(l.contexts(), func(s settings) []place {
		usual, usualErr := l.renderSettings(s)
		output, err := l.run(markedRelease, s.values(), apis, append(flags, skipSchema)...)
		other, parseErr := l.parse(output, markedRelease, s.values())
		if usualErr != nil || err != nil || parseErr != nil {
			return nil
		}
		return differences(usual.actual, other.actual)
	})...)
}

func note(set *manifests.Set, text string, places []place) {
	if places != nil {
		set.Notes = append(set.Notes, text+": "+strings.Join(namesOf(places), ", "))
		addTODOs(set, text, places)
	}
}
