package controller

import (
	"testing"

	apiv1 "example.com/demo/api/v1"
	"example.com/demo/internal/apply/applytest"
)

// TestApplicationReconcilerGolden keeps each sample's children in testdata/application, so that a pull request shows what
// will change in clusters. It needs no API server. `make golden` writes the files again.
func TestApplicationReconcilerGolden(t *testing.T) {
	samples, err := applytest.Samples[apiv1.Application]("../../config/samples", apiv1.GroupVersion)
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		if err := applytest.CheckGolden("testdata/application/"+sample.Name, applicationChildren(sample.Parent)); err != nil {
			t.Error(err)
		}
	}
}
