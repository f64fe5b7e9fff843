package scaffolds

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/chart"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// CompareWithHelm runs the builders of a chart on many specs, and then prints what became of its keys.
// A spec for which they differ from Helm becomes a sample, so that the project's tests fail until that is corrected.
func (a *API) CompareWithHelm(files afero.Fs) error {
	if !a.hasChart() {
		return nil
	}
	m := a.controller.Manifests
	if !a.hasDeepCopy(files) {
		return m.printTable(nil, "The builders were not compiled and run, since make was not. `make test` compares them with Helm, for each values file")
	}
	all := slices.DeleteFunc(slices.Clone(m.chart.Comparisons), func(sample chart.Sample) bool { return !isDecodable(sample) })
	slog.Info(fmt.Sprintf("Comparing the compiled builders with Helm, on %d specs", len(all)))
	differences, err := a.runBuilders(all)
	if err != nil {
		return err
	}
	var wrong []chart.Sample
	first := -1
	for i, sample := range all {
		if differences[i] == "" {
			continue
		}
		wrong = append(wrong, sample)
		if first < 0 || len(sample.Values) < len(all[first].Values) {
			first = i
		}
	}
	if wrong == nil {
		return m.printTable(nil, fmt.Sprintf("The compiled builders gave what Helm does in all %d comparisons", len(all)))
	}
	path := strings.TrimSuffix(a.sampleFile(), ".yaml") + "_differs.yaml"
	if err := a.writeChartSample(files, all[first], comparisonName(all[first]), path); err != nil {
		return err
	}
	return m.printTable(suspectsOf(wrong, m.Keys), fmt.Sprintf("The compiled builders differ from Helm in %d of %d comparisons. "+
		"`make test` fails on %s until they are corrected:\n%s", len(wrong), len(all), path, differences[first]))
}

// hasDeepCopy reports whether make has generated the methods without which the new types do not compile.
func (a *API) hasDeepCopy(files afero.Fs) bool {
	types, typesErr := files.Stat(a.typesFile())
	methods, err := files.Stat(filepath.Join(filepath.Dir(a.typesFile()), "zz_generated.deepcopy.go"))
	return typesErr == nil && err == nil && methods.ModTime().After(types.ModTime())
}

// isDecodable is false if a server would refuse one of Helm's own objects, such as for a number in the place of a text.
func isDecodable(sample chart.Sample) bool {
	return !slices.ContainsFunc(sample.Render(comparisonName(sample)), func(content manifests.Map) bool {
		obj, err := scheme.Scheme.New((&unstructured.Unstructured{Object: content}).GroupVersionKind())
		return err == nil && json.Unmarshal([]byte(manifests.Signature(content)), obj) != nil
	})
}

func comparisonName(sample chart.Sample) string {
	if sample.HasChartName {
		return "my-" + sample.NamePart
	} else if strings.Contains("x7", sample.NamePart) {
		return "y8"
	}
	return "x7"
}

// suspectsOf returns the keys that all the samples set to one value, or else those that all set, or else every key.
func suspectsOf(wrong []chart.Sample, keys []*manifests.Key) []*manifests.Key {
	for _, clears := range []func(a, b manifests.Value) bool{
		func(a, b manifests.Value) bool { return a == nil || !reflect.DeepEqual(a, b) },
		func(a, _ manifests.Value) bool { return a == nil },
	} {
		suspects := slices.DeleteFunc(slices.Clone(keys), func(key *manifests.Key) bool {
			return slices.ContainsFunc(wrong, func(sample chart.Sample) bool { return clears(sample.Values[key], wrong[0].Values[key]) })
		})
		if len(suspects) > 0 {
			return suspects
		}
	}
	return keys
}

var goldenFailure = regexp.MustCompile(`(?s)the children differ from \S*?(\d+)\.yaml:\n(.*?)\n\s*(?:No workload would|These would)`)

// runBuilders runs the project's own test of golden files on other samples. It returns the differences, by the index of the sample.
func (a *API) runBuilders(samples []chart.Sample) (map[int]string, error) {
	dir, err := os.MkdirTemp("", "comparisons")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// The test has relative paths, so it runs in a folder that is as deep as its package.
	view, files := a.controller, afero.NewBasePathFs(afero.NewOsFs(), dir)
	for i, sample := range samples {
		path := filepath.Join(filepath.Dir(a.sampleFile()), strconv.Itoa(i)+".yaml")
		if err := a.writeChartSample(files, sample, comparisonName(sample), path); err != nil {
			return nil, err
		}
	}
	program := filepath.Join(dir, "builders.test")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-o", program, "./"+filepath.Dir(view.stem)).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("the builders do not compile; pass --make=false to get them all the same:\n%s", output)
	}
	test := exec.Command(program, "-test.run=^Test"+view.Type+"Golden$")
	test.Dir, test.Env = filepath.Join(dir, filepath.Dir(view.stem)), append(os.Environ(), "UPDATE_GOLDEN=")
	output, err := test.CombinedOutput()
	differences := map[int]string{}
	for _, match := range goldenFailure.FindAllStringSubmatch(string(output), -1) {
		i, _ := strconv.Atoi(match[1]) // The pattern has only digits.
		differences[i] = match[2]
	}
	if err != nil && len(differences) == 0 {
		return nil, fmt.Errorf("the builders fail; pass --make=false to get them all the same:\n%s", output)
	}
	return differences, nil
}
