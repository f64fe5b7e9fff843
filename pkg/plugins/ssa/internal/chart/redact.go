package chart

import (
	"regexp"
	"strings"
)

const (
	// A field that is named only secret mostly has a Secret's name, and bypass is no password.
	passwordName = `[\w.-]*(?i:password|passwd|[_.-]pass|token|[_.-]secret|clientSecret|` + keyName + `)`
	// A colon needs a space or a quote beside it, since a host or an image may be named after a token too.
	passwordSetting = `(` + passwordName + `(?:["']?[ \t]*=|["']:|[ \t]*: )[ \t]*`
)

// passwordsInText have three groups: what stands before a password, the password, and what stands after it.
// What starts with a dollar sign or a brace is a variable.
var passwordsInText = []*regexp.Regexp{
	regexp.MustCompile(`(://[^/:@\s]*:)([^/@\s$][^/\s]*)(@)`),
	regexp.MustCompile(`(?i)((?:password|identified(?: with \w+)? by)\s+')([^'$][^']*)(')`),
	regexp.MustCompile(`(?m)^([ \t]*(?:requirepass|masterauth)[ \t]+)([^\s$].*)()`),
	regexp.MustCompile(passwordSetting + `")([^"\n${][^"\n]*)(")`),
	regexp.MustCompile(passwordSetting + `')([^'\n${][^'\n]*)(')`),
	// A setting that starts a line has the rest of it. Among the words of a command it has one.
	regexp.MustCompile(`(?m)^([ \t]*` + passwordName + `(?:[ \t]*: |[ \t]+= )[ \t]*)([^\s"'${<|>].*)()`),
	regexp.MustCompile(passwordSetting + `)([^\s"'${<|>]\S*)()`),
}

var (
	passwordBlock = regexp.MustCompile(passwordSetting + `)[|>][-+]?\s*$`)
	switchValue   = regexp.MustCompile(`^(true|false)\s*(#.*)?$`)
	// These settings have the name of a Secret, or the path of a key's file.
	referenceSetting = regexp.MustCompile(`(?i)^[\s-]*(existing|[\w.-]*((tls|pull|cert)[_.-]secret\b|key\W+/[\w-]+/[\w./-]*\.\w+\s*$))`)
)

// redactedText returns a URL, a script or a configuration without its passwords.
func redactedText(text string) string {
	for _, pattern := range passwordsInText {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			parts := pattern.FindStringSubmatch(match)
			before, value, after := parts[1], parts[2], parts[3]
			if switchValue.MatchString(value) || referenceSetting.MatchString(before+value) {
				return match
			}
			return before + placeholder + after
		})
	}
	return redactedBlocks(text)
}

// redactedBlocks is for the passwords and keys that YAML has on lines of their own.
func redactedBlocks(text string) string {
	var kept strings.Builder
	isOpening, blockIndent := false, ""
	for line := range strings.Lines(text) {
		indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
		switch {
		case isOpening && indent != "":
			blockIndent = indent
			kept.WriteString(indent + placeholder + line[len(strings.TrimRight(line, "\r\n")):])
		case blockIndent != "" && (strings.HasPrefix(line, blockIndent) || strings.TrimSpace(line) == ""):
		default:
			blockIndent = ""
			kept.WriteString(line)
		}
		isOpening = blockIndent == "" && passwordBlock.MatchString(line)
	}
	return kept.String()
}
