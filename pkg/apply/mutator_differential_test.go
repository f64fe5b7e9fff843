package apply_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/test/parent"
)

// Gadget has each way in which a Go type can send, or leave out, an empty value.
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              gadgetSpec `json:"spec"`
}

type gadgetSpec struct {
	Size     int32                 `json:"size,omitempty"`
	Note     string                `json:"note"`
	Tags     []string              `json:"tags"`
	Settings map[string]string     `json:"settings,omitempty"`
	Policy   gadgetPolicy          `json:"policy,omitempty"` //nolint:modernize // Such a struct is sent, though it is empty.
	Optional gadgetPolicy          `json:"optional,omitzero"`
	Values   *runtime.RawExtension `json:"values,omitempty"`
	Parts    []gadgetPart          `json:"parts,omitempty"`
}

type gadgetPolicy struct {
	Enabled *bool  `json:"enabled,omitempty"`
	Mode    string `json:"mode,omitempty"`
}

type gadgetPart struct {
	Name   string       `json:"name"`
	Policy gadgetPolicy `json:"policy,omitempty"` //nolint:modernize // See above.
}

func (g *Gadget) DeepCopyObject() runtime.Object {
	out := &Gadget{}
	Expect(json.Unmarshal(must(json.Marshal(g)), out)).To(Succeed())
	return out
}

func init() { scheme.AddKnownTypes(parent.GroupVersion, &Gadget{}) }

// program has the calls of a controller, before or after convert.
type program struct {
	createOrUpdate, createOrPatch   createOr
	create, update, updateFinalizer func(context.Context, client.Client, client.Object) error
	patch                           func(context.Context, client.Client, client.Object, client.Patch) error
}

var (
	originalProgram = program{
		createOrUpdate: controllerutil.CreateOrUpdate, createOrPatch: controllerutil.CreateOrPatch,
		create:          func(ctx context.Context, c client.Client, obj client.Object) error { return c.Create(ctx, obj) },
		update:          func(ctx context.Context, c client.Client, obj client.Object) error { return c.Update(ctx, obj) },
		updateFinalizer: func(ctx context.Context, c client.Client, obj client.Object) error { return c.Update(ctx, obj) },
		patch: func(ctx context.Context, c client.Client, obj client.Object, p client.Patch) error {
			return c.Patch(ctx, obj, p)
		},
	}
	convertedProgram = program{
		createOrUpdate: mutator.CreateOrApply, createOrPatch: mutator.CreateOrApplyWithStatus,
		create: mutator.Create, update: mutator.Update, updateFinalizer: mutator.PatchFinalizers, patch: mutator.Patch,
	}
)

// gadgetCall is one call of the controller. The other writer's change, if there is one, comes between its read and its write.
type gadgetCall struct {
	method    string
	spec      gadgetSpec
	isWhole   bool
	meanwhile string
}

// othersChanges are applies by someone else, to fields that the controller never sets.
var othersChanges = []string{
	"settings: {theirs: a}, parts: [{name: theirs}]",
	"settings: {theirs: b}, parts: [{name: theirs}]",
	"settings: {theirs: b}, parts: [{name: theirs, policy: {enabled: false}}]",
	"settings: {theirs: a}, parts: [{name: theirs, policy: {mode: a}}]",
}

func (d dice) gadgetCall() gadgetCall {
	policy := func() gadgetPolicy {
		return gadgetPolicy{Enabled: maybe(d, ptr.To(false), ptr.To(true)), Mode: maybe(d, "a", "b")}
	}
	methods := []string{"CreateOrUpdate", "CreateOrPatch", "Update", "Patch", "finalizer"}
	call := gadgetCall{
		method: methods[d.IntN(len(methods))], isWhole: d.IntN(2) == 0,
		meanwhile: maybe(d, append(othersChanges, "", "", "", "")...),
		spec: gadgetSpec{
			Size: maybe(d, int32(2)), Note: maybe(d, "a", "b"), Tags: maybe(d, []string{}, []string{"a"}), Policy: policy(), Optional: maybe(d, policy()),
			Values:   maybe(d, &runtime.RawExtension{Raw: []byte(`{"list": [{"a": null}]}`)}),
			Settings: maybe(d, map[string]string{}, map[string]string{"ours": "a"}), Parts: maybe(d, []gadgetPart{{Name: "a"}}, []gadgetPart{{"a", policy()}, {Name: "b"}}),
		},
	}
	// The manual names this difference: a merge patch loses a null inside a list, and an apply stores it.
	if strings.HasSuffix(call.method, "Patch") && call.spec.Values != nil {
		call.spec.Values.Raw = []byte(`{"list": [{"a": {}}]}`)
	}
	return call
}

func (call gadgetCall) mutate(g *Gadget) {
	spec := (&Gadget{Spec: call.spec}).DeepCopyObject().(*Gadget).Spec
	switch {
	case call.method == "finalizer":
		_ = controllerutil.AddFinalizer(g, "example.com/a") || controllerutil.RemoveFinalizer(g, "example.com/a")
	case call.isWhole:
		g.Spec = spec
	default:
		g.Spec.Note, g.Spec.Policy.Mode, g.Spec.Parts = spec.Note, spec.Policy.Mode, spec.Parts
	}
}

func (p program) run(name string, call gadgetCall) error {
	g := &Gadget{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}}
	mutate := func() error {
		if call.meanwhile != "" && g.ResourceVersion != "" {
			applyAsOther(name, call.meanwhile)
		}
		call.mutate(g)
		return nil
	}
	if write := map[string]createOr{"CreateOrUpdate": p.createOrUpdate, "CreateOrPatch": p.createOrPatch}[call.method]; write != nil {
		_, err := write(ctx, operator, g, mutate)
		return err
	}
	isMissing := apierrors.IsNotFound(operator.Get(ctx, client.ObjectKeyFromObject(g), g))
	patch := client.MergeFrom(g.DeepCopyObject().(*Gadget))
	Expect(mutate()).To(Succeed())
	switch {
	case isMissing:
		return p.create(ctx, operator, g)
	case call.method == "Update":
		return p.update(ctx, operator, g)
	case call.method == "Patch":
		return p.patch(ctx, operator, g, patch)
	}
	return p.updateFinalizer(ctx, operator, g)
}

// applyAsOther always changes the object, so that both programs meet a conflict.
func applyAsOther(name, fields string) {
	GinkgoHelper()
	obj := manifest("test.example.com/v1", "Gadget", "spec: {"+fields+"}")
	obj.SetName(name)
	obj.SetLabels(map[string]string{"theirs": fmt.Sprint(rand.Int())})
	Expect(admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("other"), force)).To(Succeed())
}

// storedGadget returns what the server has, apart from the other writer's fields, and whether it has any of those.
func storedGadget(name string) (stored content.Map, hasOthers bool) {
	obj := manifest("test.example.com/v1", "Gadget", "{}")
	Expect(admin.Get(ctx, client.ObjectKey{Namespace: ns, Name: name}, obj)).To(Succeed())
	all := content.Map{"spec": obj.Object["spec"], "finalizers": fmt.Sprint(obj.GetFinalizers())}
	stored = content.Without(all, fieldpath.MakePathOrDie("spec", "settings", "theirs"), fieldpath.MakePathOrDie("spec", "parts", fieldpath.KeyByFields("name", "theirs")))
	// Whether these are empty or absent follows from the other writer's fields.
	maps.DeleteFunc(content.AsMap(stored["spec"]), func(name string, value content.Value) bool {
		return (name == "settings" || name == "parts") && content.IsZero(value)
	})
	return stored, strings.Contains(fmt.Sprint(all), "theirs")
}

var _ = Describe("A converted controller", func() {
	BeforeEach(func() {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		Expect(yaml.Unmarshal(must(os.ReadFile("testdata/gadget.yaml")), crd)).To(Succeed())
		install(crd)
	})

	DescribeTable("stores what the original does on any history, and keeps the other writer's fields", func(seeds int) {
		for seed := range seeds {
			random := dice{rand.New(rand.NewPCG(uint64(seed), 2))}
			original, converted := fmt.Sprint("original-", seed), fmt.Sprint("converted-", seed)
			var history []string
			hasOthers := false
			if seed%2 == 0 { // A user has written it, and has left out all that can be.
				for _, name := range []string{original, converted} {
					obj := manifest("test.example.com/v1", "Gadget", "spec: {}")
					obj.SetName(name)
					Expect(admin.Create(ctx, obj, client.FieldOwner("kubectl"))).To(Succeed())
				}
			}
			for round := range 6 {
				call := random.gadgetCall()
				history = append(history, fmt.Sprintf("%s, whole %t, meanwhile %q: %s", call.method, call.isWhole, call.meanwhile, must(json.Marshal(call.spec))))
				where := fmt.Sprintf("seed %d:\n%s", seed, strings.Join(history, "\n"))
				hasOthers = hasOthers || call.meanwhile != "" && (round > 0 || seed%2 == 0)

				wantErr, err := originalProgram.run(original, call), convertedProgram.run(converted, call)
				// A call that has nothing to write meets no conflict.
				if err != nil {
					Expect(apierrors.ReasonForError(err)).To(Equal(apierrors.ReasonForError(wantErr)), "%s\n%v", where, err)
				}
				want, _ := storedGadget(original)
				got, keepsOthers := storedGadget(converted)
				Expect(got).To(BeComparableTo(want), where)
				Expect(keepsOthers).To(Equal(hasOthers), where)
			}
		}
	}, Entry(nil, 40))

	It("keeps the other writer's item when it empties one struct and fills another that the server lacks", func() {
		obj := manifest("test.example.com/v1", "Gadget", "spec: {}")
		obj.SetName("gadget")
		Expect(admin.Create(ctx, obj, client.FieldOwner("kubectl"))).To(Succeed())
		filled := gadgetPolicy{Enabled: ptr.To(true), Mode: "a"}
		for _, call := range []gadgetCall{
			{method: "Patch", meanwhile: othersChanges[0], spec: gadgetSpec{Parts: []gadgetPart{{"a", filled}}}},
			{method: "Update", isWhole: true, spec: gadgetSpec{Policy: filled, Parts: []gadgetPart{{Name: "a"}}}},
		} {
			Expect(convertedProgram.run("gadget", call)).To(Succeed())
		}
		Expect(admin.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
		Expect(content.Field(obj.Object, "spec", "parts")).To(ContainElement(HaveKeyWithValue("name", "theirs")))
	})
})
