package makefile

import (
	"regexp"
	"strings"
)

var (
	// logicalLine is a line with those that continue it.
	logicalLine = regexp.MustCompile(`(?m)^(?:.*\\\n)*.*\n?`)
	// acArgument is controller-gen's generator, or its output rule, with the space before it.
	acArgument     = regexp.MustCompile(`(?:[ \t]*\\\n)?[ \t]+(?:output:)?applyconfiguration(?::(?:"[^"\n]*"|[^\s"])+)?(\s|$)`)
	controllerGen  = regexp.MustCompile(`(?i)controller[-_]gen|\sapplyconfiguration:`)
	otherGenerator = regexp.MustCompile(`\s(?:(?:crd|rbac|webhook|object|schemapatch)\b|"?\$[({]\w*(?:OPTIONS|ARGS|FLAGS))`)
)

// withoutControllerGenACs undoes what kubebuilder's own --ssa adds, in whatever form it now has.
func withoutControllerGenACs(text string) string {
	edited := logicalLine.ReplaceAllStringFunc(text, func(line string) string {
		code, _, _ := strings.Cut(line, "#")
		if !controllerGen.MatchString(code) || !acArgument.MatchString(code) {
			return line
		}
		comment := line[len(code):]
		for acArgument.MatchString(code) {
			code = acArgument.ReplaceAllString(code, "$1")
		}
		if strings.HasPrefix(line, "\t") && !otherGenerator.MatchString(code) {
			return "" // controller-gen would fail with nothing to do
		}
		return code + comment
	})
	if edited == text {
		return text
	}
	return strings.Replace(edited, "CustomResourceDefinition objects and ApplyConfiguration types.",
		"CustomResourceDefinition objects.", 1)
}
