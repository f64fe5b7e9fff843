package check_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

const serviceWith = "apiVersion: v1\nkind: Service\n"

// fixes are inputs with "«…»" around what a fix adds, and why it leaves the other ports.
var fixes = []struct{ name, text, reason string }{
	{"escapes in JSON", `{"a\/b": "\/\/\ud83d\ude00", "apiVersion": "v1", "kind": "Service", "spec": {"ports": [{«"protocol": "TCP", »"port": 1}]}}`, ""},
	{"two JSON values on a line", strings.Repeat(`{"apiVersion":"v1","kind":"Service","spec":{"ports":[{«"protocol": "TCP", »"port":1}]}} `, 2), ""},
	{"lone CRs", withCR(serviceWith + "spec:\n  ports:\n  - port: 1«\n    protocol: TCP»\n"), ""},
	{"a line separator in a string", serviceWith + "a: \"b\u2028 c\"\nspec:\n  ports:\n  - port: 1«\n    protocol: TCP»", ""},
	{"a directive", "%YAML 1.1\n---\n" + serviceWith + "spec: {ports: [{«protocol: TCP, »port: 1}]}\n...\n", ""},
	{"ports that only ports share", "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n" +
		"  - {name: a, ports: &p [{«protocol: TCP, »containerPort: 1}]}\n  - {name: b, ports: *p}\n", ""},
	{"a port that is another value too", serviceWith + "other: &p {port: 1}\nspec: {ports: [*p, {«protocol: TCP, »port: 2}]}\n", "alias"},
	{"a list that is", serviceWith + "spec: {ports: &p [{port: 1}]}\nother: *p\n", "alias"},
	{"a port that is merged into one", serviceWith + "spec: {ports: [&p {port: 1}]}\nother: {<<: *p}\n", "alias"},
	{"an empty protocol", serviceWith + "spec:\n  ports:\n  - port: 1«\n    protocol: TCP»\n  - {port: 2, protocol: ''}\n", "empty"},
}

func unfixed(text string) string {
	for strings.Contains(text, "«") {
		text = text[:strings.Index(text, "«")] + text[strings.Index(text, "»")+len("»"):]
	}
	return text
}

var _ = Describe("A fix changes only the value that it is for, with", func() {
	for _, c := range fixes {
		It(c.name, func() {
			files{"a.yaml": unfixed(c.text)}.enter()
			report := fix("a.yaml")
			Expect(read("a.yaml")).To(Equal(strings.NewReplacer("«", "", "»", "").Replace(c.text)))
			Expect(fmt.Sprint(report.Findings)).To(Equal(fmt.Sprint(fix("a.yaml").Findings)), "what is left is reported where it now stands")
			if c.reason == "" {
				Expect(report).To(And(HaveField("Findings", BeEmpty()), HaveField("FixedFiles", ConsistOf("a.yaml"))))
			} else {
				Expect(report.Findings).To(ConsistOf(HaveField("NotFixed", ContainSubstring(c.reason))))
			}
		})
	}
})

// content returns the values of a file, aliases expanded, as far as they can be read.
func content(src []byte) (values []any) {
	for _, decoder := range []interface{ Decode(any) error }{json.NewDecoder(bytes.NewReader(src)), yaml.NewDecoder(bytes.NewReader(src))} {
		for values = nil; ; {
			var value any
			if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
				return values
			} else if err != nil {
				break
			}
			values = append(values, value)
		}
	}
	return values
}

// undo takes `protocol: TCP` out of each item of a list named ports, unless it was there before.
func undo(before, after any, name string, isItem bool) {
	switch after := after.(type) {
	case []any:
		before, _ := before.([]any)
		for i := range min(len(before), len(after)) {
			undo(before[i], after[i], name, true)
		}
	case map[string]any:
		before, _ := before.(map[string]any)
		if _, had := before["protocol"]; !had && isItem && name == "ports" && after["protocol"] == "TCP" {
			delete(after, "protocol")
		}
		for key, value := range after {
			undo(before[key], value, key, false)
		}
	case map[any]any:
		before, _ := before.(map[any]any)
		if _, had := before["protocol"]; !had && isItem && name == "ports" && after["protocol"] == "TCP" {
			delete(after, "protocol")
		}
		for key, value := range after {
			name, _ := key.(string)
			undo(before[key], value, name, false)
		}
	}
}

// FuzzFix shows that no input causes a panic, that the content differs only by the fix, and that a second run changes nothing.
func FuzzFix(f *testing.F) {
	seeds, _ := filepath.Glob("testdata/manifests/*.yaml")
	for _, seed := range seeds {
		src, err := os.ReadFile(seed)
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add(src)
	}
	for _, c := range fixes {
		f.Add([]byte(unfixed(c.text)))
	}
	options := check.Options{Paths: []string{filepath.Join(f.TempDir(), "input.yaml")}, Fix: true}
	f.Fuzz(func(t *testing.T, src []byte) {
		g := NewWithT(t)
		g.Expect(os.WriteFile(options.Paths[0], src, 0o644)).To(Succeed())
		first, _ := check.Run(options)
		fixed, err := os.ReadFile(options.Paths[0])
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(bytes.Equal(fixed, src)).To(Equal(first.Summary.Fixed == 0))
		if first.Summary.Fixed == 0 {
			return
		}
		g.Expect(check.Run(options)).To(HaveField("Summary.Fixed", 0))
		g.Expect(os.ReadFile(options.Paths[0])).To(Equal(fixed))

		before, after := content(src), content(fixed)
		undo(before, after, "", false)
		g.Expect(fmt.Sprintf("%#v", after)).To(Equal(fmt.Sprintf("%#v", before))) // in which NaN equals itself
		for _, b := range src {
			at := bytes.IndexByte(fixed, b)
			g.Expect(at).NotTo(BeNumerically("<", 0), "a byte was lost")
			fixed = fixed[at+1:]
		}
	})
}
