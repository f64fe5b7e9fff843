package ownership

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	// InstanceLabel is also the label by which Argo CD may track an application's objects.
	InstanceLabel = "app.kubernetes.io/instance"

	argoSyncOptions    = "argocd.argoproj.io/sync-options"
	argoCompareOptions = "argocd.argoproj.io/compare-options"
	fluxPrune          = "kustomize.toolkit.fluxcd.io/prune"
)

// GitOpsAnnotations keep a GitOps tool from deleting an object that it takes for its own.
var GitOpsAnnotations = map[string]string{
	argoSyncOptions:    "Prune=false,Delete=false",
	argoCompareOptions: "IgnoreExtraneous",
	fluxPrune:          "disabled",
}

// Shields returns the annotations that an object needs for two tools. Argo CD claims an object that has its label or
// annotation, and no owner reference. Flux deletes an object that has its labels once that leaves Git, as one does after its adoption.
//
// Someone else's options for Argo CD are added to only if mayTake is true, since that takes the annotation from them.
func Shields(live, desired metav1.Object, mayTake bool) map[string]string {
	shields := map[string]string{}
	allLabels := labels.Merge(live.GetLabels(), desired.GetLabels())
	stored, stated := live.GetAnnotations(), desired.GetAnnotations()

	isTracked := allLabels.Has(InstanceLabel) || stored["argocd.argoproj.io/tracking-id"] != ""
	if isTracked && len(desired.GetOwnerReferences()) == 0 {
		for _, key := range []string{argoSyncOptions, argoCompareOptions} {
			options := withOptions(cmp.Or(stated[key], stored[key]), GitOpsAnnotations[key])
			if mayTake || stated[key] != "" || stored[key] == "" || stored[key] == options {
				shields[key] = options
			}
		}
	}
	isOthersChoice := stored[fluxPrune] != "" && stored[fluxPrune] != GitOpsAnnotations[fluxPrune]
	if allLabels.Has("kustomize.toolkit.fluxcd.io/name") && stated[fluxPrune] == "" && !isOthersChoice {
		shields[fluxPrune] = GitOpsAnnotations[fluxPrune]
	}
	return shields
}

// withOptions adds to a list such as "Replace=true,Prune=confirm" the options that it does not name.
func withOptions(list, more string) string {
	var names []string
	for option := range strings.SplitSeq(list, ",") {
		name, _, _ := strings.Cut(strings.TrimSpace(option), "=")
		names = append(names, name)
	}
	for option := range strings.SplitSeq(more, ",") {
		if name, _, _ := strings.Cut(option, "="); !slices.Contains(names, name) {
			list += "," + option
		}
	}
	return strings.TrimPrefix(list, ",")
}
