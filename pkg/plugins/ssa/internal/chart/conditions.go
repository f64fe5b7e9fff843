package chart

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// samples is a set of renderings, by their numbers.
type samples struct{ bits *big.Int }

func noSamples() samples                    { return samples{new(big.Int)} }
func (s samples) add(i int)                 { s.bits.SetBit(s.bits, i, 1) }
func (s samples) has(i int) bool            { return s.bits.Bit(i) == 1 }
func (s samples) and(other samples) samples { return samples{new(big.Int).And(s.bits, other.bits)} }
func (s samples) or(other samples) samples  { return samples{new(big.Int).Or(s.bits, other.bits)} }
func (s samples) except(other samples) samples {
	return samples{new(big.Int).AndNot(s.bits, other.bits)}
}
func (s samples) isEmpty() bool { return s.bits.Sign() == 0 }

func (s samples) count() (count float64) {
	for _, word := range s.bits.Bits() {
		count += float64(bits.OnesCount(uint(word)))
	}
	return count
}

// literal is a test, with the samples that pass it.
type literal struct {
	test   manifests.Test
	passed samples
}

// flip is two samples that differ in one key, or in the release's name if that is nil.
type flip struct {
	from, to int
	key      *manifests.Key
}

// conditions finds the one that tells two sets of samples apart.
type conditions struct {
	literals []literal
	flips    []flip
}

// with adds some tests, and their opposites.
func (c conditions) with(tests []manifests.Test, all []observation) conditions {
	c.literals = slices.Clone(c.literals)
	for _, test := range tests {
		opposite := test
		opposite.IsNegated = true
		yes, no := literal{test, noSamples()}, literal{opposite, noSamples()}
		for _, o := range all {
			if o.inputs.Passes(test) {
				yes.passed.add(o.sample)
			} else {
				no.passed.add(o.sample)
			}
		}
		if !yes.passed.isEmpty() && !no.passed.isEmpty() {
			c.literals = append(c.literals, yes, no)
		}
	}
	return c
}

// find returns a short condition that holds for some samples and not for others. If there is none, it returns nil,
// and the model fails its check. Keys that were seen to make the difference alone are tried before all others.
func (c conditions) find(yes, no samples) manifests.Condition {
	if no.isEmpty() || yes.isEmpty() {
		return nil
	}
	causes := sets.New[*manifests.Key]()
	for _, f := range c.flips {
		if yes.has(f.from) && no.has(f.to) || yes.has(f.to) && no.has(f.from) {
			causes.Insert(f.key)
		}
	}
	isCause := func(l literal) bool {
		return l.test.Key == nil && causes.Has(nil) || l.test.Key != nil && causes.Has(l.test.Key.Root())
	}
	if found := cover(slices.DeleteFunc(slices.Clone(c.literals), func(l literal) bool { return !isCause(l) }), yes, no, isCause); found != nil {
		return found
	}
	return cover(c.literals, yes, no, isCause)
}

// cover adds alternatives until each of the samples in yes has one.
func cover(literals []literal, yes, no samples, isCause func(literal) bool) (condition manifests.Condition) {
	const maxAlternatives = 12
	var alternatives [][]literal
	for rest := yes; !rest.isEmpty(); {
		alternative := conjunction(literals, rest, no, isCause)
		if alternative == nil || len(alternatives) == maxAlternatives {
			return nil
		}
		alternatives, rest = append(alternatives, alternative), rest.except(passing(alternative, rest))
	}
	for i := range slices.Backward(alternatives) {
		others := noSamples()
		for _, other := range slices.Delete(slices.Clone(alternatives), i, i+1) {
			others = others.or(passing(other, yes))
		}
		if yes.except(others).isEmpty() {
			alternatives = slices.Delete(alternatives, i, i+1)
		}
	}
	for _, alternative := range alternatives {
		var tests []manifests.Test
		for _, l := range literals { // Their order is the same in each condition.
			if slices.Contains(alternative, l) {
				tests = append(tests, l.test)
			}
		}
		condition = append(condition, tests)
	}
	slices.SortFunc(condition, func(a, b []manifests.Test) int {
		return cmp.Or(len(a)-len(b), strings.Compare(manifests.Signature(a), manifests.Signature(b)))
	})
	return condition
}

// conjunction returns tests that the first sample in yes passes, and many others of those, and none in no.
// It takes the one with the most information each time, and then drops those that have become needless.
func conjunction(literals []literal, yes, no samples, isCause func(literal) bool) (chosen []literal) {
	const causeWeight = 4
	first := int(yes.bits.TrailingZeroBits())
	for wanted, unwanted := yes, no; !unwanted.isEmpty(); {
		best, bestGain, p, n := -1, math.Inf(-1), wanted.count(), unwanted.count()
		for i, l := range literals {
			if !l.passed.has(first) {
				continue
			}
			keptP, keptN := wanted.and(l.passed).count(), unwanted.and(l.passed).count()
			gain := keptP * math.Log(keptP/(keptP+keptN)*(p+n)/p)
			if isCause(l) && gain > 0 {
				gain *= causeWeight
			}
			if keptN < n && gain > bestGain {
				best, bestGain = i, gain
			}
		}
		if best < 0 {
			return nil
		}
		chosen, wanted, unwanted = append(chosen, literals[best]), wanted.and(literals[best].passed), unwanted.and(literals[best].passed)
	}
	for i := 0; i < len(chosen); i++ {
		if others := slices.Delete(slices.Clone(chosen), i, i+1); passing(others, no).isEmpty() {
			chosen, i = others, i-1
		}
	}
	return chosen
}

func passing(literals []literal, among samples) samples {
	for _, l := range literals {
		among = among.and(l.passed)
	}
	return among
}
