package main

import (
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Nothing in this module reads managedFields, and it has no RBAC markers to judge by.
func main() {
	manager.New(nil, manager.Options{
		Client: client.Options{FieldOwner: "default"},
		Cache:  cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
	})
}
