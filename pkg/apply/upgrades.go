package apply

import (
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
)

// UpgradeAnnotation on a parent, with the value "now", upgrades it at once, and frees its place for the next parent.
// The operator removes it once the parent is up to date.
const UpgradeAnnotation = upgrade.Annotation

// UpgradeLimits is how fast a new build of the operator changes the parents that exist.
//
// The environment variable SSA_UPGRADES overrides it, as in "first=1,percent=25,minReadySeconds=60", or "off".
type UpgradeLimits struct {
	// First is how many parents are upgraded at a time until one has succeeded. It is at least 1.
	First int
	// Percent is how many of all parents are upgraded at a time after that, rounded up. It is at least First.
	Percent int
	// MinReadySeconds is how long a parent must stay ready to have succeeded.
	MinReadySeconds int
	// Build names this build. It must change with anything that changes the children.
	// If it is empty, a hash of the executable and its configuration is used.
	Build string
}

// LimitUpgrades has a new build of the operator change a few parents at a time, and stop at the first that fails.
// Call it after Setup, and pass it to the controller builder's WatchesRawSource. The reconciler must apply
// [Writer.Ready] with [Writer.Status], which then adds the condition UpToDate.
//
// A parent waits only if its record names another build, and this one would change its children. It still gets
// repairs, scaling, failovers and restarts, on the pod templates that it has.
func (a *Applier) LimitUpgrades(limits UpgradeLimits) source.Source {
	if a.cluster.Manager == nil {
		panic("apply: Applier.Setup must be called before LimitUpgrades")
	}
	a.upgrades = upgrade.NewQueue(a.cluster.Manager, upgrade.Limits(limits))
	return a.upgrades
}
