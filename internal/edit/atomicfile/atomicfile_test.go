package atomicfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

func TestAtomicFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "atomicfile")
}

var _ = DescribeTableSubtree("Write", func(link func(target, name string) error) {
	var dir, target, path string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		target, path = filepath.Join(dir, "target"), filepath.Join(dir, "target")
		Expect(os.WriteFile(target, []byte("old content"), 0o600)).To(Succeed())
		if link != nil {
			path = filepath.Join(dir, "link")
			Expect(link(target, path)).To(Succeed())
		}
	})

	It("keeps the mode and the link", func() {
		Expect(atomicfile.Write(afero.NewOsFs(), path, []byte("new"), 0o644)).To(Succeed())
		Expect(os.ReadFile(target)).To(BeEquivalentTo("new"))
		Expect(os.Stat(path)).To(HaveField("Mode()", fs.FileMode(0o600)))
	})

	It("leaves the file as it was, and nothing else, when the disk is full", func() {
		before, err := os.ReadDir(dir)
		var limit syscall.Rlimit
		Expect(errors.Join(err, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))).To(Succeed())
		Expect(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: limit.Max})).To(Succeed())
		err = atomicfile.Write(afero.NewOsFs(), path, make([]byte, 8192), 0o644)
		Expect(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)).To(Succeed())

		Expect(err).To(MatchError(ContainSubstring("file too large")))
		Expect(os.ReadFile(target)).To(BeEquivalentTo("old content"))
		Expect(os.ReadDir(dir)).To(HaveLen(len(before)))
	})
}, Entry("to a plain file", nil), Entry("through a symbolic link", os.Symlink), Entry("through a hard link", os.Link))
