package record

// Upgrade is a parent's part in the upgrade to one build. It is stored in clusters, as the Record is.
type Upgrade struct {
	Build string `json:"build"`
	State State  `json:"state"`
	// Standing is what the parent was like before its turn.
	Standing Standing `json:"standing,omitempty"`
	// Workloads are the children whose pods are to prove the build, each as Kind/name.
	Workloads []string `json:"workloads,omitempty"`
	Edit      Edit     `json:"edit,omitempty"`
	// WasInterrupted is true for a parent that waits, and that another build may have broken.
	WasInterrupted bool `json:"interrupted,omitempty"`
	// StoppedBy names, in a parent that waits, the parent that has failed. So the stop outlasts that one's deletion.
	StoppedBy string `json:"stoppedBy,omitempty"`
}

// State is how far a parent is in an upgrade.
type State string

const (
	// Queued waits for a place.
	Queued State = "Queued"
	// Upgrading has a place, and may be changed.
	Upgrading State = "Upgrading"
	// Stopped has a place and has failed, so that no other is given out.
	Stopped State = "Stopped"
	// Consented was let past the queue, and has not proved the build yet.
	Consented State = "Consented"
	// Restored has lost its status, and has the build already. It may be the parent that had failed.
	Restored State = "Restored"
	// Proved has run the build and stayed ready.
	Proved State = "Proved"
)

// HasPlace reports whether the state counts against the limits.
func (s State) HasPlace() bool { return s == Upgrading || s == Stopped }

// Standing is how well a parent can show whether a build works.
type Standing string

const (
	// Sound is ready, and its pods follow their templates.
	Sound Standing = ""
	// Manual is ready, and its pods are replaced only when someone deletes them.
	Manual Standing = "Manual"
	// Degraded is not ready.
	Degraded Standing = "Degraded"
	// Idle has no pod that would get the build.
	Idle Standing = "Idle"
	// Held may not be changed.
	Held Standing = "Held"
)

// Edit says whether an edit waits with an upgrade. It is empty if none is known to.
type Edit string

const (
	// EditWaits was seen to change a child that waits.
	EditWaits Edit = "Waits"
	// EditMayWait was made before the build saw the parent.
	EditMayWait Edit = "MayWait"
)
