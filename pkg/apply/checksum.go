package apply

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

var (
	autoChecksum = checksumMember(AutoChecksum)
	anyChecksum  = regexp.MustCompile(`"` + regexp.QuoteMeta(ChecksumAnnotation) + `":"[^"\\]*"`)
)

func checksumMember(value string) []byte { return fmt.Appendf(nil, "%q:%q", ChecksumAnnotation, value) }

func (c *child) hasAutoChecksum() bool { return bytes.Contains(c.stated, autoChecksum) }

// withChecksum returns a child's desired state with a checksum in the place of [AutoChecksum].
func (l *ledger) withChecksum(c *child) []byte {
	if !c.hasAutoChecksum() {
		return c.stated
	}
	sum := l.checksumFor(c, func(source *child) bool { return source.intent == kept })
	return bytes.ReplaceAll(c.stated, autoChecksum, checksumMember(sum))
}

// withChecksumOfStored is for a workload that is written while its configuration waits for an upgrade. Its pods start on the stored
// data. With a checksum of the desired data, whoever computed it, they would never restart when that data arrives.
func (l *ledger) withChecksumOfStored(c *child) []byte {
	isQueued := func(source *child) bool { return source.decision == decide.WaitForTurn }
	// The first test spares most children the search for their references.
	if !slices.ContainsFunc(c.sources, isQueued) || !slices.ContainsFunc(sourcesOf(c), isQueued) {
		return l.withChecksum(c)
	}
	sum := l.checksumFor(c, func(source *child) bool { return source.intent == kept || isQueued(source) })
	return anyChecksum.ReplaceAllLiteral(c.stated, checksumMember(sum))
}

// withChecksumOf gives a child without its overrides the checksum that it has with them.
func withChecksumOf(desired, unpatched []byte) []byte {
	if unpatched == nil {
		return nil
	}
	return anyChecksum.ReplaceAllLiteral(unpatched, anyChecksum.Find(desired))
}

// sourcesOf returns the child ConfigMaps and Secrets that a workload's pods use.
func sourcesOf(workload *child) (used []*child) {
	references := kinds.ReferencesOf(workload.stated)
	for _, source := range workload.sources {
		isUsed := slices.ContainsFunc(references, func(r kinds.Reference) bool { return r.Kind == source.GVK.Kind && r.Name == source.Name })
		if isUsed && source.Namespace == workload.Namespace && source.isWanted() {
			used = append(used, source)
		}
	}
	return used
}

// sourceData is what a checksum covers of one ConfigMap or Secret.
type sourceData struct{ Data, BinaryData, StringData map[string]string }

// checksumFor covers the stored data of the sources that stay as they are, and the desired data of the others.
//
// A stored Secret does not show in which form its values were stated, and the form is part of the checksum.
// So the form that gives the workload's present checksum is preferred, since any other would restart the pods for nothing.
func (l *ledger) checksumFor(workload *child, staysAsItIs func(*child) bool) string {
	sources := sourcesOf(workload)
	var first string
	for _, form := range secretForms {
		sums := map[string]string{}
		for _, source := range sources {
			if form == leftOut && source.intent == kept {
				continue
			}
			var data sourceData
			if staysAsItIs(source) && source.live() != nil {
				data = l.storedData(source, form)
			} else if source.intent == kept || json.Unmarshal(source.stated, &data) != nil {
				continue
			}
			sums[source.String()] = Checksum(data.Data) + Checksum(data.BinaryData) + Checksum(data.StringData)
			// With a Secret's UID in the sum, whoever can read only the workload cannot guess the values.
			if source.GVK.Kind == "Secret" && source.live() != nil {
				sums[source.String()] += string(source.live().GetUID())
			}
		}
		sum := Checksum(sums)
		if !slices.ContainsFunc(sources, staysAsItIs) || hasChecksum(workload, sum) {
			return sum
		}
		if first == "" {
			first = sum
		}
	}
	return first
}

func hasChecksum(workload *child, sum string) bool {
	stored, _ := json.Marshal(workload.live()) // It was decoded from JSON.
	return bytes.Contains(stored, checksumMember(sum))
}

// secretForm is a way to state the values of a Secret.
type secretForm uint8

const (
	asConfigured secretForm = iota // Each key is where the reconciler's configuration has it.
	asStringData
	asGenerated
	leftOut // Workloads in clusters have checksums that do not cover a source that was kept.
)

var secretForms = []secretForm{asConfigured, asStringData, asGenerated, leftOut}

// storedData returns the keys of a source that the operator has set, but for those that it has generated.
func (l *ledger) storedData(source *child, form secretForm) (data sourceData) {
	live, _ := content.Of(source.live())                                // It was decoded from JSON.
	owners, _ := managedfields.Decode(source.live().GetManagedFields()) // Without them, all keys count.
	own, _ := owners.Split(managedfields.Applier{Manager: l.fieldOwner})
	text, _ := json.Marshal(content.Extract(live, own))
	_ = json.Unmarshal(text, &data) // The server has checked the shape.
	if source.GVK.Kind != "Secret" {
		return data
	}

	var configured, stated sourceData
	_ = json.Unmarshal(source.stated, &configured) // Keep may have been given only a name.
	for key, value := range data.Data {
		_, isText := configured.StringData[key]
		isText = isText && source.options.secrets == nil // ExpandSecret moves the text to data.
		_, isGenerated := source.Generated[key]
		switch {
		case form == asGenerated || isGenerated || source.options.generated[key] > 0:
		case form == asStringData || isText:
			decoded, _ := base64.StdEncoding.DecodeString(value) // The server has encoded it.
			stated.StringData = withKey(stated.StringData, key, string(decoded))
		default:
			stated.Data = withKey(stated.Data, key, value)
		}
	}
	return stated
}

// withKey makes the map only when there is a key, since a nil map has another checksum than an empty one.
func withKey(data map[string]string, key, value string) map[string]string {
	if data == nil {
		data = map[string]string{}
	}
	data[key] = value
	return data
}
