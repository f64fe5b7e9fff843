package textfile_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

func TestTextfile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "textfile")
}

var _ = DescribeTable("Edit changes no byte of the other lines", func(before, after string) {
	files := afero.NewMemMapFs()
	Expect(afero.WriteFile(files, "file", []byte(before), 0o644)).To(Succeed())
	Expect(textfile.Edit(files, "file", func(text string) (string, error) {
		return strings.ReplaceAll(text, "old", "new\nmore"), nil
	})).To(Succeed())
	Expect(afero.ReadFile(files, "file")).To(BeEquivalentTo(after))
},
	Entry("with LF", "a\nold\nb\n", "a\nnew\nmore\nb\n"),
	Entry("with CRLF and a byte-order mark", "\uFEFFold\r\nb\r\n", "\uFEFFnew\r\nmore\r\nb\r\n"),
	Entry("with mostly CRLF", "a\nold\r\nb\r\nold\r\n", "a\nnew\r\nmore\r\nb\r\nnew\r\nmore\r\n"),
	Entry("with mostly LF", "é\r\nold\nb\n", "é\r\nnew\nmore\nb\n"),
	Entry("with no final line break", "a\r\nold", "a\r\nnew\r\nmore"),
)
