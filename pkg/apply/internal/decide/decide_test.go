package decide_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
)

func TestDecide(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "decide")
}

type children = []Observation

var (
	whole     = Parent{IsListWhole: true}
	overwrite = Parent{IsListWhole: true, MayOverwrite: true}

	unchanged = Observation{Exists: true}
	changed   = Observation{Need: Change, Exists: true}
	missing   = Observation{Need: Creation}
	job       = Observation{Need: Run}
	offered   = Observation{Need: Adoption}
	differing = Observation{Need: Adoption, Differs: true}
)

var _ = DescribeTable("Decide", func(parent Parent, observed children, decisions ...Decision) {
	Expect(Decide(parent, observed)).To(Equal(decisions))
},
	Entry("meets each need", whole, children{unchanged, changed, missing, job, {Need: Removal}}, Now, Now, Now, Now, Now),
	Entry("stops all under the parent's hold", Parent{IsHeld: true}, children{unchanged, {Need: Repair}, missing, {Need: Removal}},
		Now, WaitForHold, WaitForHold, WaitForHold),
	Entry("stops one child under its own hold", whole, children{{Need: Change, IsHeld: true, IsUpgrade: true}, changed}, WaitForHold, Now),
	Entry("queues an upgrade", whole, children{{Need: Change, IsUpgrade: true, IsAheadOfPods: true}, missing}, WaitForTurn, Now),
	Entry("upgrades a parent that has its turn", Parent{HasTurn: true}, children{{Need: Change, IsUpgrade: true}, {Need: Creation, IsUpgrade: true}}, Now, Now),
	Entry("keeps what a pod needs", whole, children{{Need: Removal, IsInUse: true}, {Need: Removal}}, WaitForPods, Now),
	Entry("keeps a selector that is ahead of the pods", whole, children{{Need: Change, IsAheadOfPods: true}}, KeepSelector),

	Entry("takes over what does not differ, and runs no Job", whole, children{job, offered}, AssumeRun, Now),
	Entry("takes over nothing while more children may come", Parent{}, children{offered, missing, changed}, WaitForTakeover, WaitForTakeover, Now),
	Entry("writes to nobody else's object before the first takeover", whole, children{differing, {Need: Change}}, WaitForTakeover, WaitForTakeover),
	Entry("takes over nothing while one differs", whole, children{job, offered, differing}, WaitForTakeover, WaitForTakeover, WaitForTakeover),
	Entry("takes over nothing while one is missing", whole, children{missing, offered}, WaitForTakeover, WaitForTakeover),
	Entry("overwrites with consent, and still runs no Job", overwrite, children{job, missing, differing}, AssumeRun, Now, Now),
	Entry("overwrites nothing while one is refused", overwrite, children{differing, {HasFailed: true}}, WaitForTakeover, Now),
	Entry("overwrites nothing while one is held", overwrite, children{differing, {Need: Adoption, IsHeld: true}}, WaitForTakeover, WaitForHold),
	Entry("does not double a release that has other names", Parent{IsListWhole: true, HasRelease: true}, children{missing}, WaitForTakeover),
	Entry("ignores what is left of a release", Parent{IsListWhole: true, HasRelease: true}, children{missing, job, unchanged}, Now, Now, Now),
	Entry("makes a deleted child again beside a blocked adoption", whole, children{{Need: Creation, WasChild: true}, differing}, Now, WaitForTakeover),
	Entry("asks before it runs a new Job beside a later adoption", whole, children{unchanged, job, offered}, Now, WaitForTakeover, WaitForTakeover),

	Entry("skips an upgrade's Job at the install", whole,
		children{{Exists: true, IsRetained: true}, {Need: Run, IsFirstRunSkipped: true}, missing}, Now, AssumeRun, Now),
	Entry("does not skip it before all children are known", Parent{}, children{{Need: Run, IsFirstRunSkipped: true}}, WaitForTakeover),
	Entry("runs it for a parent that is installed", whole, children{{Need: Run, IsFirstRunSkipped: true}, unchanged}, Now, Now),
)
