package apply

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// ledger has each object that a reconcile names, in that order. An object is entered before anything can fail,
// so that a failure never makes it look unwanted.
type ledger struct {
	fieldOwner string
	children   []*child
}

// objectID stands for a target at any API version, as one field owner writes it.
type objectID uint64

var seed = maphash.MakeSeed()

func (l *ledger) idOf(t server.Target) objectID {
	return objectID(maphash.Comparable(seed, [...]string{t.GVK.Group, t.GVK.Kind, t.Namespace, t.Name, t.Subresource, l.fieldOwner}))
}

// find returns nil for an object that was not entered.
func (l *ledger) find(id objectID) *child {
	for _, c := range l.children {
		if c.id == id {
			return c
		}
	}
	return nil
}

// enter returns an object's entry, which it makes if there is none.
func (l *ledger) enter(t server.Target) *child {
	id := l.idOf(t)
	c := l.find(id)
	if c == nil {
		c = &child{id: id}
		l.children = append(l.children, c)
	}
	c.Target = t
	return c
}

// moveToEnd gives an object that was read or kept before the place at which it is applied, which is what AfterJobs goes by.
func (l *ledger) moveToEnd(c *child) {
	if i := slices.Index(l.children, c); i < len(l.children)-1 {
		l.children = slices.Concat(l.children[:i], l.children[i+1:], []*child{c})
	}
}

func (l *ledger) has(matches func(*child) bool) bool { return slices.ContainsFunc(l.children, matches) }

func (l *ledger) all(matches func(*child) bool) (found []*child) {
	for _, c := range l.children {
		if matches(c) {
			found = append(found, c)
		}
	}
	return found
}

func (l *ledger) targets(matches func(*child) bool) (found []server.Target) {
	for _, c := range l.all(matches) {
		found = append(found, c.Target)
	}
	return found
}

// isWanted reports whether an object was passed to Sync, Apply or Keep.
func (l *ledger) isWanted(t server.Target) bool {
	return l.has(func(c *child) bool {
		isSameNamespace := c.Namespace == t.Namespace || c.isScopeUnknown && (c.Namespace == "" || t.Namespace == "")
		return c.isWanted() && c.Name == t.Name && c.GVK.GroupKind() == t.GVK.GroupKind() && c.Subresource == "" && isSameNamespace
	})
}

// isAccountedFor reports whether an object is wanted, or has been found already.
func (l *ledger) isAccountedFor(t server.Target) bool {
	c := l.find(l.idOf(t))
	return c != nil && c.intent != mentioned || l.isWanted(t)
}

// before returns the objects that were named before one.
func (l *ledger) before(c *child) []*child {
	if i := slices.Index(l.children, c); i >= 0 {
		return l.children[:i]
	}
	return l.children
}

// awaitingTakeover returns the children that a takeover has yet to write.
func (l *ledger) awaitingTakeover() []*child {
	return l.all(func(c *child) bool { return c.decision == decide.WaitForTakeover })
}

// pruneObstacle returns why pruning is unsafe now, since an old child's replacement may not exist. It is nil if pruning is safe.
func (l *ledger) pruneObstacle() error {
	for _, c := range l.children {
		switch {
		case c.intent == unwanted:
		case c.intent == tried:
			return errors.New("an object was applied as a dry run only")
		case c.readErr != nil:
			return c.readErr
		case c.err != nil:
			return c.err
		case c.whyNotNow != "":
			return errors.New(c.String() + " " + c.whyNotNow)
		}
	}
	return nil
}

// hasFailed reports whether anything but a dry run has failed for a reason.
func (l *ledger) hasFailed(reason Reason) bool {
	return l.has(func(c *child) bool { return c.err != nil && c.intent != tried && c.err.Reason == reason })
}
