package check_test

import (
	"fmt"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

func ExampleRun() {
	const service = `
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports:
  - port: 80
`
	report, err := check.Run(check.Options{Paths: []string{"-"}, Stdin: strings.NewReader(service)})
	if err != nil {
		panic(err)
	}
	for _, finding := range report.Findings {
		fmt.Println(finding.Line, finding.Severity, finding.Rule)
	}
	// Output: 7 warning port-protocol
}

// Pass these to multichecker.Main or unitchecker.Main to build a tool of your own.
func ExampleAnalyzers() {
	fmt.Println(check.Analyzers()[0].Name)
	// Output: applypatch
}
