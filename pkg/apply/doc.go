// Package apply writes a parent's children and status through Server-Side Apply.
//
// A reconciler keeps one [Applier], and takes a [Writer] from it for each reconcile:
//
//	writer := r.applier.For(r.Client, parent, client.FieldOwner("my-controller"))
//	err := writer.Sync(ctx, children, client.ForceOwnership)
//	_, statusErr := writer.Status().Apply(ctx, status, client.ForceOwnership)
//	return apply.Requeue(err, statusErr)
//
// Beyond what client.Client.Apply does, a Writer sends nothing when nothing would change, leaves
// objects alone that the parent does not control, and never changes the configuration it is given.
//
// An apply states all that its owner wants of an object: a field that it leaves out is removed. So
// apply each object, and the status, once in a reconcile.
//
// To follow a reconcile, read sync.go. Each of the steps that it calls has a file of the same name.
package apply
