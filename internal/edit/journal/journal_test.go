package journal_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/journal"
)

func TestJournal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "journal")
}

var _ = Describe("A journal", func() {
	var j *journal.Journal
	shell := func(script string) string {
		GinkgoHelper()
		output, err := exec.Command("sh", "-ec", script).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(output))
		return string(output)
	}
	write := func(path string) error { return atomicfile.Write(j, path, []byte("ours\n"), 0o644) }
	BeforeEach(func() {
		GinkgoT().Chdir(GinkgoT().TempDir())
		shell("mkdir empty; for f in edited gone go.mod notes big; do echo $f >$f; done; chmod +x edited; ln -s edited link")
		j = &journal.Journal{}
		j.NoteFiles()
		j.Begin()
	})

	It("undoes what the command and its tools wrote", func() {
		const state = "find . | sort; cat edited gone go.mod link; find . -type f -perm -100"
		before := shell(state)
		Expect(errors.Join(write("link"), write("new/deep/file"), j.Remove("gone"), afero.WriteFile(j, "plain", nil, 0o644), write("go.mod"))).To(Succeed())
		Expect(j.Around(func(path string) bool { return strings.Contains(path, "go.") }, func() error {
			shell("echo tool >>go.mod; mkdir vendor; echo tool >vendor/go.sum")
			return nil
		})).To(Succeed())
		Expect(j.Rollback()).To(BeEmpty())
		Expect(shell(state)).To(Equal(before))
	})

	It("removes the folders that the command has emptied, and no other", func() {
		shell("mkdir -p old/deep shared; touch old/deep/ours shared/ours shared/theirs")
		j.NoteFiles()
		Expect(errors.Join(j.Remove("old/deep/ours"), j.Remove("shared/ours"))).To(Succeed())
		j.Commit()
		Expect(shell("find . -type d | sort")).To(Equal(".\n./empty\n./shared\n"))
	})

	It("leaves what the user saved, made or moved meanwhile", func() {
		Expect(errors.Join(write("edited"), write("new/ours"))).To(Succeed())
		Expect(j.Around(func(path string) bool { return path == "go.mod" }, func() error {
			shell("echo saved >>notes; echo saved >>edited; echo made >new/theirs; mv big empty/moved")
			return nil
		})).To(Succeed())
		Expect(j.Rollback()).To(Equal([]string{"big", "edited", "empty/moved", "link", "new/theirs", "notes"}))
		Expect(shell("cat notes edited new/* empty/moved")).To(Equal("notes\nsaved\nours\nsaved\nmade\nbig\n"))
	})

	DescribeTable("refuses to write over a file that the user has", func(script, path string) {
		shell(script)
		Expect(write(path)).To(MatchError(path + " changed while the command ran; run it again"))
	}, Entry("saved", "echo saved >>notes", "notes"), Entry("made", "touch new", "new"), Entry("removed", "rm gone", "gone"))
})
