package scaffolds

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// printTable says what became of each key. The suspects are those with which the Go did not give what Helm does.
func (m *Manifests) printTable(suspects []*manifests.Key, details ...string) error {
	const maxPlaces = 4
	table, exact := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), 0
	lines := []string{"KEY\tFIELD\tEXACT"}
	for _, row := range m.chart.Rows {
		if row.Field == nil {
			if len(row.Places) > maxPlaces {
				row.Places = append(row.Places[:maxPlaces], fmt.Sprintf("and %d more", len(row.Places)-maxPlaces))
			}
			lines = append(lines, commentText(row.Name)+"\t-\tno")
			details = append(details, fmt.Sprintf("%s is left out: %s. The CRD refuses it until you have written:\n  %s", commentText(row.Name), row.Reason,
				cmp.Or(strings.Join(row.Places, "\n  "), "nothing, with these values files")))
			continue
		}
		verdict := "yes"
		if slices.Contains(suspects, row.Field) {
			verdict = "no"
		} else if exact++; !row.HasEffect {
			verdict = "yes, but it has no effect"
		}
		lines = append(lines, fmt.Sprintf("%s\tspec.%[1]s (%s)\t%s", row.Name, m.spec.TypeOf(row.Field), verdict))
	}
	for _, sample := range m.chart.Samples {
		if sample.Refused != nil {
			details = append(details, fmt.Sprintf("The sample of %s is refused, and `make test` fails, until the builders follow %s",
				sample.File, namesOfKeys(sample.Refused)))
		}
	}
	lines = append(append(lines, details...), fmt.Sprintf("%d of %d keys are exact", exact, len(m.chart.Rows)))
	_, err := fmt.Fprintln(table, strings.Join(lines, "\n"))
	return errors.Join(err, table.Flush())
}

func namesOfKeys(keys []*manifests.Key) string {
	var names []string
	for _, key := range keys {
		names = append(names, commentText(key.String()))
	}
	return strings.Join(names, ", ")
}
