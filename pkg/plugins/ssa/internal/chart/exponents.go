package chart

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// exponents has the digits of each number in the values that Helm prints with an exponent, by that text. Helm reads each
// number of a file as a float, so it prints 1800000 as 1.8e+06. Few programs can read that, and the builders write the digits.
type exponents map[string]string

var withExponent = regexp.MustCompile(`\b\d(?:\.\d+)?e\+\d+\b`)

func (e exponents) add(value manifests.Value) {
	manifests.Walk(value, nil, func(_ manifests.Path, value manifests.Value) {
		number, _ := value.(int64)
		if text := withExponent.FindString(fmt.Sprint(float64(number))); text != "" {
			e[text] = strconv.FormatInt(max(number, -number), 10)
		}
	})
}

// replace returns Helm's output with digits, and a note for each difference.
func (e exponents) replace(output string) (_ string, notes []string) {
	if len(e) == 0 {
		return output, nil
	}
	output = withExponent.ReplaceAllStringFunc(output, func(text string) string {
		if e[text] == "" {
			return text
		}
		notes = append(notes, fmt.Sprintf("Helm writes the number %s as %s, and the builders write its digits. A takeover shows that as a difference", e[text], text))
		return e[text]
	})
	return output, notes
}
