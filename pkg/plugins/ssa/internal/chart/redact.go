package chart

import (
	"regexp"
	"strings"
)

// A colon needs a space or a quote beside it, since a host or an image may be named after a token too.
const passwordSetting = `(?i)([\w.-]*(?:password|passwd|[_.-]pass|token|(?:client[_-]?secret|(?:secret|api)[_-]?key))(?:["']?[ \t]*=|["']:|: )[ \t]*`

// passwordsInText have three groups: what stands before a password, the password, and what stands after it.
// What starts with a dollar sign or a brace is a variable.
var passwordsInText = []*regexp.Regexp{
	regexp.MustCompile(`(://[^/:@\s]*:)([^/@\s$]+)(@)`),
	regexp.MustCompile(`(?i)((?:password|identified(?: with \w+)? by)\s+')([^'$][^']*)(')`),
	regexp.MustCompile(`(?m)^([ \t]*(?:requirepass|masterauth)[ \t]+)([^\s$].*)()`),
	regexp.MustCompile(passwordSetting + `")([^"\n${][^"\n]*)(")`),
	regexp.MustCompile(passwordSetting + `')([^'\n${][^'\n]*)(')`),
	regexp.MustCompile(passwordSetting + `[|>][-+]?\n[ \t]+)(.+)()`),
	regexp.MustCompile(passwordSetting + `)([^\s"'${<|>]\S*)()`),
}

// redactedText returns a URL, a script or a configuration without its passwords.
func redactedText(text string) string {
	for _, pattern := range passwordsInText {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			parts := pattern.FindStringSubmatch(match)
			before, value, after := parts[1], parts[2], parts[3]
			if value == "true" || value == "false" || strings.HasPrefix(before, "existing") {
				return match
			}
			return before + placeholder + after
		})
	}
	return text
}
