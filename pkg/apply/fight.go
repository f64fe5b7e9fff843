package apply

import (
	"fmt"
	"time"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

const (
	// A fight is fightRounds repairs in a row, each within fightWindow of the end of the last delay.
	fightRounds   = 5
	fightWindow   = time.Minute
	maxFightDelay = 5 * time.Minute
)

// fight counts how often one desired state was restored after the same manager changed it, or after anyone changed the same fields.
type fight struct {
	desired uint64
	loss    managedfields.Loss
	rounds  int
	until   time.Time // The child is not restored again before this time.
}

// next returns the fight after one more repair. Its receiver may be nil.
func (f *fight) next(desired uint64, loss managedfields.Loss, now time.Time) *fight {
	next := &fight{desired: desired, loss: loss, rounds: 1, until: now}
	if f != nil && f.desired == desired && now.Sub(f.until) < fightWindow &&
		(f.loss.Manager == loss.Manager || f.loss.Fields.Equals(loss.Fields)) {
		next.rounds = f.rounds + 1
	}
	if extra := next.rounds - fightRounds; extra >= 0 {
		next.until = now.Add(min(2*time.Second<<min(extra, 10), maxFightDelay))
	}
	return next
}

// check returns an error while a desired state is to wait. Its receiver may be nil.
func (f *fight) check(desired uint64, now time.Time) error {
	if f == nil || f.desired != desired || !now.Before(f.until) {
		return nil
	}
	culprit := fmt.Sprintf("%q keeps changing", f.loss.Manager)
	if f.loss.Manager == "" {
		culprit = "someone keeps removing"
	}
	cause := fmt.Errorf("%s %s, so that is restored less and less often; set it in one place only", culprit, f.loss.Paths())
	return &failure.Error{Reason: failure.Contested, Err: cause, RetryAt: f.until}
}
