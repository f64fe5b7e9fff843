package journal_test

import (
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/journal"
)

func TestJournal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "journal")
}

var _ = It("Rollback undoes every kind of change", func() {
	dir := GinkgoT().TempDir()
	shell := func(script string) string {
		GinkgoHelper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(output))
		return string(output)
	}
	const state = "find . | sort; cat edited gone/file link replaced; find . -type f -perm -100"
	shell("mkdir gone empty; echo 1 >edited; echo 2 >gone/file; echo 3 >replaced; chmod +x edited; ln -s edited link")
	before := shell(state)

	j, err := journal.Begin(dir)
	Expect(err).NotTo(HaveOccurred())
	shell("echo changed >edited; chmod -x edited; rm -r gone empty replaced link; mkdir -p replaced new/deep; ln -s new link")
	Expect(j.Rollback()).To(Succeed())
	Expect(shell(state)).To(Equal(before))
})
