package server

import (
	"context"
	"iter"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Lister is the part of a client that lists.
type Lister interface {
	List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error
}

// Pages lists objects a page at a time, so that a large list is never in memory whole. It fills a copy of empty
// for each page, and ends after an error.
func Pages[List client.ObjectList](ctx context.Context, from Lister, empty List, options client.ListOptions) iter.Seq2[List, error] {
	return func(yield func(List, error) bool) {
		for {
			page := empty.DeepCopyObject().(List)
			err := from.List(ctx, page, &options)
			if !yield(page, err) || err != nil || page.GetContinue() == "" {
				return
			}
			options.Continue = page.GetContinue()
			options.Raw = nil // The server refuses a resourceVersion beside the token, which holds one.
		}
	}
}
