package watch

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// pageSize is how many objects a request brings, and how many parents it names.
const pageSize = 200

// listChildren reads only the metadata of other operators' children, which may be large and many.
func listChildren(ctx context.Context, c client.Client, scope Scope) (runtime.Object, error) {
	selectors, version, err := selectorsOf(ctx, c, scope)
	if err != nil {
		return nil, err
	}
	var ours []runtime.Object
	for _, selector := range selectors {
		// All lists show the same moment, from which the watch then starts.
		exact := &metav1.ListOptions{ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		options := client.ListOptions{Namespace: scope.Namespace, LabelSelector: selector, Limit: pageSize, Raw: exact}
		for page, err := range server.Pages(ctx, c, server.NewList(c.Scheme(), scope.GVK), options) {
			if err != nil {
				return nil, err
			}
			items, err := meta.ExtractList(page)
			if err != nil {
				return nil, err
			}
			for _, item := range items {
				if scope.Holds(item.(client.Object)) {
					ours = append(ours, item.DeepCopyObject()) // The item itself would keep its whole page.
				}
			}
		}
	}
	all := server.NewList(c.Scheme(), scope.GVK)
	all.SetResourceVersion(version)
	return all, meta.SetList(all, ours)
}

// selectorsOf returns selectors that together find the children of a scope, and the resourceVersion at which they do.
func selectorsOf(ctx context.Context, c client.Client, scope Scope) (selectors []labels.Selector, version string, err error) {
	labelled, _ := labels.Parse(ownership.ParentLabel) // This constant parses.
	parents, hasOthers := sets.New[string](), false
	options := client.ListOptions{Namespace: scope.Namespace, LabelSelector: labelled, Limit: pageSize}
	for page, err := range server.Pages(ctx, c, server.NewMetadataList(scope.GVK), options) {
		if err != nil {
			return nil, "", err
		}
		for _, item := range page.Items {
			if scope.Holds(&item) {
				parents.Insert(string(ownership.MadeFor(&item)))
			} else {
				hasOthers = true
			}
		}
		version = page.ResourceVersion
	}
	if !hasOthers && len(parents) > 0 {
		return []labels.Selector{labelled}, version, nil
	}
	for some := range slices.Chunk(sets.List(parents), pageSize) {
		ofParents, err := labels.NewRequirement(ownership.ParentLabel, selection.In, some)
		if err != nil {
			return nil, "", err
		}
		selectors = append(selectors, labels.NewSelector().Add(*ofParents))
	}
	return selectors, version, nil
}
