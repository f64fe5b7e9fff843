package report

import (
	"io"
	"net/url"
	"path/filepath"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

func writeSARIF(out io.Writer, report *check.Report) error {
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(sarif.NewToolComponent().WithName("kubebuilder-ssa")))
	for _, rule := range check.Rules() {
		run.AddRule(rule.Name).WithDescription(rule.Summary)
	}
	for _, finding := range report.Findings {
		uri := url.URL{Path: filepath.ToSlash(finding.File)}
		if filepath.IsAbs(finding.File) {
			uri.Scheme = "file"
		}
		message := finding.Message + ". Fix: " + finding.Fix + "."
		if finding.NotFixed != "" {
			message += " Not fixed: " + finding.NotFixed + "."
		}
		run.CreateResultForRule(finding.Rule).
			WithLevel(string(finding.Severity)).
			WithMessage(sarif.NewTextMessage(message)).
			AddLocation(sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
				WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri.String())).
				WithRegion(sarif.NewRegion().WithStartLine(finding.Line).WithStartColumn(finding.Column))))
	}
	return encoder(out).Encode(sarif.NewReport().AddRun(run))
}
