package projectfile_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
)

func TestProjectfile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "projectfile")
}

func marked(text string) (string, error) {
	files := afero.NewMemMapFs()
	Expect(afero.WriteFile(files, "PROJECT", []byte(text), 0o644)).To(Succeed())
	if err := projectfile.MarkSSA(files, resource.GVK{Kind: "A"}); err != nil {
		return "", err
	}
	after, err := afero.ReadFile(files, "PROJECT")
	return string(after), err
}

var _ = Describe("MarkSSA", func() {
	DescribeTable("adds the key, and changes nothing else", func(before, after string) {
		Expect(marked("resources:\n" + before)).To(Equal("resources:\n" + after))
	},
		Entry("in a block", "- api:\n    x: y # mine\n  kind: A\n", "- api:\n    x: y # mine\n    ssa: true\n  kind: A\n"),
		Entry("in braces", "- {path: é, api: {x: y}, kind: A}\n", "- {path: é, api: {ssa: true, x: y}, kind: A}\n"),
		Entry("where it is false", "- {api: {ssa: false}, kind: A}\n", "- {api: {ssa: true}, kind: A}\n"),
		Entry("but not to another kind", "- {api: {x: y}, kind: B}\n", "- {api: {x: y}, kind: B}\n"),
	)

	It("names line ends that it cannot follow", func() {
		Expect(marked("resources:\r- api:\r    x: y\r  kind: A\r")).Error().To(MatchError(ContainSubstring("lone CR")))
	})
})
