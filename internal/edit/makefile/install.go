package makefile

import (
	"regexp"
	"strings"
)

var (
	installRule  = regexp.MustCompile(`(?m)^(?:install|deploy)[ \t]*:(?:.*\\\n)*.*\n(?:[\t#](?:.*\\\n)*.*\n?)+`)
	kubectlApply = regexp.MustCompile(`(?i)kubectl[)}"]* apply\b`)
)

// withServerSideInstall has the targets install and deploy apply on the server's side. On the client's, kubectl
// keeps a copy of each object in an annotation, and the CRD of a spec with a pod template is too large for that.
func withServerSideInstall(text string) string {
	return installRule.ReplaceAllStringFunc(text, func(rule string) string {
		if strings.Contains(rule, "--server-side") {
			return rule
		}
		return kubectlApply.ReplaceAllString(rule, "$0 --server-side --force-conflicts")
	})
}
