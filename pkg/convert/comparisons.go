package convert

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// comparisonNote is for code that writes only if the live object differs from what it wants. An Update removed what
// others had added, so the two were then equal. A Mutator leaves that, and they differ for good.
const comparisonNote = "line %d compares a whole list, map or struct before a converted write. Other managers' entries now stay in it, so it may differ " +
	"in each reconcile. Nothing is sent for that, but an Event, a log line or a requeue would repeat. Tie those to a new resourceVersion"

// noteComparisons names those in the function around a converted Update or Patch.
func (c *conversion) noteComparisons(p pass, file string, write goanalysis.Call) {
	for _, call := range p.Calls {
		if p.function(call) != p.function(write) || call.Pos() > write.Pos() || !p.comparesWhole(call) {
			continue
		}
		note := Note{file, fmt.Sprintf(comparisonNote, c.fset.PositionFor(call.Pos(), false).Line)}
		if !slices.Contains(c.Notes, note) {
			c.Notes = append(c.Notes, note)
		}
	}
}

// comparesWhole is also true for a call of one of the module's own functions that makes such a comparison.
func (p pass) comparesWhole(call goanalysis.Call) bool {
	if p.isComparison(call) {
		return true
	}
	return p.anywhere(func(home pass) bool {
		return slices.ContainsFunc(home.callsIn(call.Callee), home.isComparison)
	})
}

func (p pass) isComparison(call goanalysis.Call) bool {
	isOfValues := func(arg ast.Expr) bool {
		_, isScalar := goanalysis.Deref(p.TypesInfo.TypeOf(arg)).Underlying().(*types.Basic)
		return !isScalar
	}
	return slices.Contains([]string{"DeepEqual", "Equal", "EqualFunc", "Diff"}, call.Callee.Name()) && len(call.Args) >= 2 &&
		call.Callee.Pkg().Path() != "bytes" && isOfValues(call.Args[0])
}
