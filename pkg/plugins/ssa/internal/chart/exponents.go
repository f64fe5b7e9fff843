package chart

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// exponents has each number in the values that Helm prints with an exponent, by that text. Helm reads each
// number of a file as a float, so it prints 1800000 as 1.8e+06. Few programs can read that, and the builders write the digits.
type exponents map[string]digits

// digits are a number, and the key that has it.
type digits struct{ text, key string }

var withExponent = regexp.MustCompile(`\b\d(?:\.\d+)?e\+\d+\b`)

func (e exponents) add(value manifests.Value, path manifests.Path) {
	manifests.Walk(value, path, func(path manifests.Path, value manifests.Value) {
		number, _ := value.(int64)
		if text := withExponent.FindString(fmt.Sprint(float64(number))); text != "" {
			e[text] = digits{strconv.FormatInt(max(number, -number), 10), path.String()}
		}
	})
}

// replace returns Helm's output with digits, and a note for each difference.
func (e exponents) replace(output string) (_ string, notes []string) {
	if len(e) == 0 {
		return output, nil
	}
	output = withExponent.ReplaceAllStringFunc(output, func(text string) string {
		number, isKnown := e[text]
		if !isKnown {
			return text
		}
		notes = append(notes, "Helm writes "+number.key+" with an exponent, and the builders write its digits. A takeover shows that as a difference")
		return number.text
	})
	return output, notes
}
