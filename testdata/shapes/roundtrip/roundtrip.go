// Package roundtrip checks an apply configuration against the kind that it was generated from.
package roundtrip

import (
	"encoding/json"
	"fmt"
	"net"
	"reflect"
	"strings"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"
)

func filler(seed int64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(0).NumElements(1, 2).MaxDepth(14).Funcs(
		func(*func(), randfill.Continue) {},
		func(m *metav1.ObjectMeta, c randfill.Continue) { *m = metav1.ObjectMeta{Name: c.String(5)} },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(99), resource.DecimalSI)
		},
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(`{"raw":1}`) },
		func(j *apiextensionsv1.JSON, _ randfill.Continue) { j.Raw = []byte(`[true]`) },
		func(ip *net.IP, c randfill.Continue) { *ip = net.IPv4(127, 0, 0, byte(c.Intn(256))) },
		func(s *string, c randfill.Continue) { *s = fmt.Sprint("s", c.Uint32()) }, // so that keys differ
		func(j *json.RawMessage, _ randfill.Continue) { *j = []byte(`"raw"`) },
	)
}

// Check takes a pointer to a kind, and one to its apply configuration.
func Check(g Gomega, kind, config any) {
	through := func(data []byte, like any) []byte {
		value := reflect.New(reflect.TypeOf(like).Elem()).Interface()
		g.Expect(json.Unmarshal(data, value)).To(Succeed())
		data, err := json.Marshal(value)
		g.Expect(err).NotTo(HaveOccurred())
		return data
	}
	for seed := range int64(10) {
		filler(seed).Fill(kind)
		data, err := json.Marshal(kind)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(through(through(data, config), kind)).To(MatchJSON(through(data, kind)), "%T with seed %d", kind, seed)
	}
	checkSetters(g, reflect.TypeOf(config), map[reflect.Type]bool{})
}

func isConfig(t reflect.Type) bool { return strings.HasSuffix(t.Name(), "ApplyConfiguration") }

// checkSetters shows that each field has a setter, which sends that field and no other.
func checkSetters(g Gomega, t reflect.Type, seen map[reflect.Type]bool) {
	for t.Name() == "" && t.Kind() != reflect.Struct && t.Kind() != reflect.Interface {
		t = t.Elem()
	}
	if seen[t] || strings.HasPrefix(t.PkgPath(), "k8s.io/client-go/") {
		return
	}
	seen[t] = true
	if !isConfig(t) {
		_, isOpaque := reflect.New(t).Interface().(json.Marshaler)
		g.Expect(isOpaque || !holdsStruct(t)).To(BeTrue(), "%s is a plain value, whose zero fields would be sent", t)
		return
	}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		checkSetters(g, field.Type, seen)
		config := reflect.New(t)
		setter := config.MethodByName("With" + field.Name)
		g.Expect(setter.IsValid()).To(BeTrue(), "%s.%s has no setter", t, field.Name)
		parameter := setter.Type().In(0)
		if setter.Type().IsVariadic() {
			parameter = parameter.Elem()
		}
		setter.Call([]reflect.Value{least(parameter)})

		var sent map[string]json.RawMessage
		data, err := json.Marshal(config.Interface())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Unmarshal(data, &sent)).To(Succeed())
		g.Expect(sent).To(HaveLen(1), "%s.With%s", t, field.Name)
	}
}

func holdsStruct(t reflect.Type) bool {
	if _, isOpaque := reflect.New(t).Interface().(json.Marshaler); isOpaque {
		return false
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holdsStruct(t.Elem())
	}
	return t.Kind() == reflect.Struct && t.NumField() > 0
}

// least returns the least value that a setter does not take for none.
func least(t reflect.Type) reflect.Value {
	switch t.Kind() {
	case reflect.Pointer:
		return reflect.New(t.Elem())
	case reflect.Map:
		value := reflect.MakeMap(t)
		value.SetMapIndex(reflect.Zero(t.Key()), reflect.Zero(t.Elem()))
		return value
	}
	return reflect.Zero(t)
}
