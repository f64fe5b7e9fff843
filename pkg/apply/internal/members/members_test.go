package members

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestMembers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "members")
}

var healths = []string{"missing", "terminating", "broken", "unstarted", "starting", "degraded", "fresh", "ready"}

// with gives a set its members, which are named by their ordinals. One that starts with "old-" is outdated.
func with(s Set, members string) Set {
	for i, word := range strings.Fields(members) {
		health, isOutdated := strings.CutPrefix(word, "old-")
		s.Members = append(s.Members, Member{Name: strconv.Itoa(i), Health: Health(slices.Index(healths, health)), IsOutdated: isOutdated})
	}
	return s
}

var (
	ordered, parallel = Set{IsOrdered: true}, Set{}
	byHand            = Set{Updater: Someone, IsOrdered: true}
	rolled            = Set{Updater: Operator, IsOrdered: true}
	shrinking         = Set{Updater: Operator, IsShrinking: true}
)

var _ = DescribeTable("The next step", func(s Set, members string, step Step) {
	Expect(with(s, members).Next()).To(Equal(step))
},
	Entry("leaves a rollout to Kubernetes", ordered, "old-ready old-ready", Step{}),
	Entry("replaces a pod that cannot start", ordered, "ready old-broken", Step{Recover, "1"}),
	Entry("replaces a pod that never started", ordered, "old-unstarted missing", Step{Recover, "0"}),
	Entry("does so under OnDelete too", byHand, "ready old-broken", Step{Recover, "1"}),
	Entry("keeps a pod that may be replaying its log", parallel, "old-starting", Step{}),
	Entry("keeps a pod that would not be made again", ordered, "old-starting old-broken", Step{}),
	Entry("replaces that pod if it would", parallel, "old-starting old-broken", Step{Recover, "1"}),
	Entry("keeps a pod that would get the old template", Set{Partition: 1}, "old-broken ready", Step{}),
	Entry("waits for the new template to start", parallel, "unstarted old-broken", Step{}),
	Entry("and for the last pod to end", parallel, "old-terminating old-broken", Step{}),
	Entry("stops if that is no better", parallel, "broken old-broken", Step{}),

	Entry("takes one member with a broken sidecar", ordered, "old-degraded old-degraded old-degraded", Step{Restart, "0"}),
	Entry("and not a second", ordered, "starting old-degraded old-degraded", Step{}),
	Entry("until the first is ready", ordered, "ready old-degraded old-degraded", Step{Restart, "1"}),
	Entry("nor while a later one is down", ordered, "old-degraded old-starting", Step{}),
	Entry("unless that one waits for it", ordered, "old-degraded missing", Step{Restart, "0"}),
	Entry("nor if the new sidecar is broken too", Set{Updater: Operator}, "old-degraded degraded", Step{Wait, "0"}),
	Entry("nor where Kubernetes would", parallel, "old-degraded old-degraded", Step{}),
	Entry("nor where a person is to", byHand, "old-degraded", Step{}),

	Entry("rolls from the highest ordinal", rolled, "old-ready old-ready ready", Step{Restart, "1"}),
	Entry("waits for each member", rolled, "old-ready missing", Step{Wait, "1"}),
	Entry("and for minReadySeconds", rolled, "old-ready fresh", Step{Wait, "1"}),
	Entry("and for a pod that is leaving", Set{Updater: Operator, Leaving: "2"}, "old-ready", Step{Wait, "2"}),
	Entry("removes the last member before it restarts one", shrinking, "old-ready old-ready", Step{Remove, "1"}),
	Entry("but not while another is down", shrinking, "starting ready", Step{Wait, "0"}),
	Entry("unless it is down itself", shrinking, "starting missing", Step{Remove, "1"}),
)

var _ = It("The author's order comes before the ordinals", func() {
	s := with(rolled, "old-ready old-ready old-ready")
	s.Members[2].Rank = 1
	Expect(s.Next()).To(Equal(Step{Restart, "1"}))
})

var _ = It("No step takes down a member while another is down that could come back without it", func() {
	random := rand.New(rand.NewPCG(1, 0))
	var takenDown int
	for range 20_000 {
		s := Set{Updater: Updater(random.IntN(3)), IsOrdered: random.IntN(2) == 0}
		s.IsShrinking = s.Updater == Operator && random.IntN(3) == 0
		for i := range 1 + random.IntN(4) {
			health := min(Health(random.IntN(12)), Ready)
			s.Members = append(s.Members, Member{strconv.Itoa(i), health, health != Missing && random.IntN(2) == 0, random.IntN(4) == 0, random.IntN(2)})
		}
		step := s.Next()
		index, _ := strconv.Atoi(step.Member)
		if step.Action < Recover || !s.Members[index].IsUp() {
			continue
		}
		takenDown++
		for i, other := range s.Members {
			waitsForIt := s.IsOrdered && i > index && s.Members[index].Health == Degraded
			Expect(other.IsUp() || waitsForIt).To(BeTrue(), "%+v gives %+v", s, step)
		}
	}
	Expect(takenDown).To(BeNumerically(">", 1000))
})
