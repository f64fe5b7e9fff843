// Package diff shows what an operator would change in a cluster, and changes nothing.
//
// In main, call [NewManager] and [GetConfigOrDie] in the place of controller-runtime's. They do the same, until the
// program is started with --diff. The manager's Start then reconciles each parent once, prints what would be
// written, and exits as kubectl diff does: with 0 for no change, 1 for changes, and 2 for an error.
//
// Only requests to Kubernetes are held back. A reconciler's calls to other systems still run, unless it asks [IsRunning].
package diff
