package makefile

import "regexp"

var (
	installRule  = regexp.MustCompile(`(?m)^(?:install|deploy)[ \t]*:(?:.*\\\n)*.*\n(?:[\t#](?:.*\\\n)*.*\n?)+`)
	kubectlApply = regexp.MustCompile(`(?i)kubectl[)}"]* apply\b`)
	// kubectl refuses the others beside --server-side.
	choosesSide = regexp.MustCompile(`--(?:server-side|force|dry-run|prune)\b`)
)

// withServerSideInstall has the targets install and deploy apply on the server's side. On the client's, kubectl
// keeps a copy of each object in an annotation, and the CRD of a spec with a pod template is too large for that.
func withServerSideInstall(text string) string {
	return installRule.ReplaceAllStringFunc(text, func(rule string) string {
		if choosesSide.MatchString(rule) {
			return rule
		}
		return kubectlApply.ReplaceAllString(rule, "$0 --server-side --force-conflicts")
	})
}
