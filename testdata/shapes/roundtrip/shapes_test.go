package roundtrip

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	compat "example.com/shapes/api/compat/v1"
	compatac "example.com/shapes/api/compat/v1/applyconfiguration/compat/v1"
	odd "example.com/shapes/api/odd/v1"
	oddac "example.com/shapes/api/odd/v1/applyconfiguration/odd/v1"
	servedac "example.com/shapes/api/served/applyconfiguration/served/v2"
	served "example.com/shapes/api/served/v2"
)

func TestRoundTrip(t *testing.T) {
	for kind, config := range map[any]any{
		&odd.Shapes{}:     oddac.Shapes("", ""),
		&odd.Type{}:       oddac.Type("", ""),
		&odd.Internal{}:   oddac.Internal("", ""),
		&served.Gateway{}: servedac.Gateway("", ""),
		&compat.Fleet{}:   compatac.Fleet(""),
	} {
		Check(NewWithT(t), kind, config)
	}
}

func TestTheSchemaFitsTheValues(t *testing.T) {
	shapes := &odd.Shapes{}
	filler(1).Fill(&shapes.Scalars)
	filler(1).Fill(&shapes.Containers)
	filler(1).Fill(&shapes.Foreign)
	NewWithT(t).Expect(oddac.ExtractShapes(shapes, "nobody")).To(HaveField("Scalars", BeNil()))
}

func TestOnlyWhatIsSetIsSent(t *testing.T) {
	g := NewWithT(t)
	g.Expect(json.Marshal(oddac.Foreign().WithShared(oddac.SharedEndpoint().WithName("web")))).To(MatchJSON(`{"shared": {"name": "web"}}`))
	g.Expect(json.Marshal(oddac.Template())).To(MatchJSON(`{}`))
}
