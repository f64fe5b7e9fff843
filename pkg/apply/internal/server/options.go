package server

import (
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// writeOptions is an option of each write. It keeps sight of the options that the request is made with,
// since a client that adds DryRunAll to them cannot be told from another by its type.
type writeOptions struct{ dryRun *[]string }

func (w *writeOptions) wasDryRun() bool { return w.dryRun != nil && len(*w.dryRun) > 0 }

func (w *writeOptions) ApplyToApply(o *client.ApplyOptions)   { w.dryRun = &bypassCache(o).DryRun }
func (w *writeOptions) ApplyToCreate(o *client.CreateOptions) { w.dryRun = &bypassCache(o).DryRun }
func (w *writeOptions) ApplyToPatch(o *client.PatchOptions)   { w.dryRun = &bypassCache(o).DryRun }
func (w *writeOptions) ApplyToDelete(o *client.DeleteOptions) { w.dryRun = &bypassCache(o).DryRun }

func (w *writeOptions) ApplyToSubResourceApply(o *client.SubResourceApplyOptions) {
	w.ApplyToApply(&o.ApplyOptions)
}

func (w *writeOptions) ApplyToSubResourcePatch(o *client.SubResourcePatchOptions) {
	w.ApplyToPatch(&o.PatchOptions)
}

func (w *writeOptions) ApplyToSubResourceCreate(o *client.SubResourceCreateOptions) {
	w.ApplyToCreate(&o.CreateOptions)
}

// bypassCache keeps a client with read-your-writes consistency from caching every object of the kind that is written.
// The field is set by name, because releases of controller-runtime before v0.25 lack it.
func bypassCache[Options any](options *Options) *Options {
	if flag := reflect.ValueOf(options).Elem().FieldByName("DisableReadYourWritesConsistency"); flag.CanSet() {
		flag.SetBool(true)
	}
	return options
}
