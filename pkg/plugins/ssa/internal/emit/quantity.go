package emit

import (
	"fmt"
	"math"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A Quantity turns 1024Gi into 1Ti, where a chart would write what it was given. So a key that is a quantity at some places,
// and text at others, is an IntOrString. The builders parse it.

// isSpelledQuantity is false inside a list or a map, where the rule for a quantity would cost more than a server allows.
func (s *Spec) isSpelledQuantity(key *manifests.Key) bool {
	asQuantity := 0
	for _, t := range s.uses.landings[key] {
		if t.String() == quantityType {
			asQuantity++
		}
	}
	isField := key.Parent == nil && key.In == nil
	return isField && !key.IsSecret && 0 < asQuantity && asQuantity < s.uses.references[key]
}

// fitQuantity makes a text of a number that an IntOrString cannot hold.
func (s *Spec) fitQuantity(value manifests.Value) (manifests.Value, error) {
	value, err := fit(s.library.named(resourcePackage, "Quantity"), value)
	if number, isNumber := value.(int64); isNumber && number != int64(int32(number)) {
		value = fmt.Sprint(number)
	}
	return value, err
}

func quantityMarker(key *manifests.Key) string {
	rule := fmt.Sprintf("type(self) == int ? self >= %d && self <= %d : isQuantity(self)", math.MinInt32, math.MaxInt32)
	return RuleMarker(rule, key.String()+" must be a quantity, such as 500m or 1Gi, and a large number must be in quotes")
}
