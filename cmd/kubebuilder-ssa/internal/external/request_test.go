package external

import (
	"io"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestExternal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "external")
}

var _ = Describe("A request", func() {
	It("is read in memory that does not grow with the project's files", func() {
		megabyte := strings.Repeat(`\u0000}\"{\\ab`, 1<<20/14)
		parts := []io.Reader{strings.NewReader(`{"args": ["\"universe\": {"], "universe": {"bin/tool": "`)}
		for range 64 {
			parts = append(parts, strings.NewReader(megabyte))
		}
		parts = append(parts, strings.NewReader(`", "b": ""}, "command": "create api", "config": {"domain": "example.com"}}`))

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		request, err := readRequest(io.MultiReader(parts...))
		runtime.ReadMemStats(&after)
		Expect(err).NotTo(HaveOccurred())
		Expect(request).To(And(HaveField("Command", "create api"), HaveField("Args", []string{`"universe": {`}),
			HaveField("Config", HaveKeyWithValue("domain", "example.com"))))
		Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 1<<20))
	})

	It("that is not JSON gets an error as its reply", func() {
		var reply strings.Builder
		Expect(Serve(strings.NewReader("hello"), &reply)).To(BeZero())
		Expect(reply.String()).To(ContainSubstring(`"error":true`))
	})
})
