package simulation

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type userPatch struct{ kind, text string }

// goodPatches and badPatches are chosen by their names, joined by plus signs. The word label stands for a common label.
var (
	goodPatches = map[string]userPatch{
		"sidecar":    {"StatefulSet", "spec: {template: {spec: {containers: [{name: logs, image: logs}]}}}"},
		"probe":      {"StatefulSet", "spec: {template: {spec: {containers: [{name: app, readinessProbe: {exec: {command: [ok]}}}]}}}"},
		"annotation": {"Service", "[{op: add, path: /metadata/annotations/internal, value: 'true'}]"},
		"setting":    {"ConfigMap", "data: {PATCHED: 'true'}"},
		"toleration": {"Job", "spec: {template: {spec: {tolerations: [{operator: Exists}]}}}"},
	}
	badPatches = map[string]userPatch{
		"unparsed":  {"StatefulSet", "spec: {"},
		"forbidden": {"Service", "spec: {externalIPs: [192.0.2.1]}"},
		"refused":   {"StatefulSet", "spec: {minReadySeconds: -1}"},
		"misspelt":  {"ConfigMap", "date: {}"},
		"unmatched": {"Ingress", "{}"},
	}
)

var _ = addEvent("override", event{
	weight: 5, hasParent: true,
	choices: []string{
		"none", "none", "label", "sidecar", "probe", "label+annotation+setting", "sidecar+probe+toleration",
		"sidecar+unparsed", "label+forbidden", "refused", "setting+misspelt", "annotation+unmatched",
	},
	run: func(w *world, parent, choice string) error {
		const spec = "spec: {commonMetadata: {labels: {team: %s}}, patches: [%s]}"
		label := "null"
		var good, all []string
		for name := range strings.SplitSeq(choice, "+") {
			if name == "label" {
				label = "data"
			}
			if patch, exists := goodPatches[name]; exists {
				good, all = append(good, patch.String()), append(all, patch.String())
			}
			if patch, exists := badPatches[name]; exists {
				all = append(all, patch.String())
			}
		}
		w.repairLater(object("Database", parent), fmt.Sprintf(spec, label, strings.Join(good, ", ")))
		return w.patch(object("Database", parent), fmt.Sprintf(spec, label, strings.Join(all, ", ")))
	},
})

func (p userPatch) String() string {
	return fmt.Sprintf("{target: {kind: %s}, patch: %q}", p.kind, p.text)
}

func (db database) hasPatch(patch userPatch) bool {
	return slices.ContainsFunc(db.Spec.Patches, func(stated struct{ Patch string }) bool { return stated.Patch == patch.text })
}

// checkOverrides fails unless the children have what the overrides ask for, and nothing of earlier ones.
func (w *world) checkOverrides(db database, b build) error {
	for name, patch := range badPatches {
		if db.hasPatch(patch) {
			return fmt.Errorf("%s has the patch %s", db.Name, name)
		}
	}
	set, service, settings := &appsv1.StatefulSet{}, &corev1.Service{}, &corev1.ConfigMap{}
	if !w.read(db.Name, set) || !w.read(db.Name+"-headless", service) || !w.read(b.configMapOf(db), settings) {
		return fmt.Errorf("a child of %s is gone", db.Name)
	}
	containers, hasLabel := set.Spec.Template.Spec.Containers, db.Spec.CommonMetadata.Labels["team"] != ""
	for _, override := range []struct {
		name          string
		of            metav1.ObjectMeta
		has, isWanted bool
	}{
		{"label", set.ObjectMeta, set.Labels["team"] != "", hasLabel},
		{"label", service.ObjectMeta, service.Labels["team"] != "", hasLabel},
		{"sidecar", set.ObjectMeta, slices.ContainsFunc(containers, isLogs), db.hasPatch(goodPatches["sidecar"])},
		{"probe", set.ObjectMeta, containers[0].ReadinessProbe != nil && containers[0].ReadinessProbe.Exec != nil, db.hasPatch(goodPatches["probe"])},
		{"annotation", service.ObjectMeta, service.Annotations["internal"] != "", db.hasPatch(goodPatches["annotation"])},
		{"setting", settings.ObjectMeta, settings.Data["PATCHED"] != "", db.hasPatch(goodPatches["setting"])},
	} {
		if override.has != override.isWanted && (override.isWanted || !isCopy(override.of)) {
			return fmt.Errorf("%s has the %s: %t, and should: %t", override.of.Name, override.name, override.has, override.isWanted)
		}
	}
	return nil
}

func isLogs(c corev1.Container) bool { return c.Name == "logs" }

// isCopy is true for what a restore or a release has made. Its fields that the operator has never stated cannot be shown to be the operator's.
func isCopy(obj metav1.ObjectMeta) bool {
	return slices.ContainsFunc(obj.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "backup-tool" || entry.Manager == "helm"
	})
}
