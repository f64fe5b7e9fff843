package check

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
)

var (
	errorLine    = regexp.MustCompile(`^yaml: line (\d+): `)
	grammarError = regexp.MustCompile(`did not find expected (?:key|node|'[-,]'|<document)`)
	tabIndent    = regexp.MustCompile(`(?:^|[\r\n]) *\t`)
)

// syntaxError gives the parser's error its line in the whole input.
func (d document) syntaxError(file string, err error) error {
	number := d.line
	for line := range yamlLines(d.text) {
		if number++; !utf8.Valid(line) {
			return fmt.Errorf("%s:%d: this line is not UTF-8; save the file in that encoding", file, number)
		}
	}
	offset := d.line
	// For these, v3 names the start of the enclosing map, however far above. v2 names the line itself, counting from 0.
	if grammarError.MatchString(err.Error()) {
		if exact := yamlv2.NewDecoder(bytes.NewReader(d.text)).Decode(new(any)); exact != nil && grammarError.MatchString(exact.Error()) {
			err, offset = exact, offset+1
		}
	}
	match := errorLine.FindStringSubmatch(err.Error())
	if match == nil {
		return fmt.Errorf("%s:%d: in the document that starts here: %w", file, d.line+1, err)
	}
	line, _ := strconv.Atoi(match[1])
	problem := err.Error()[len(match[0]):]
	if tabIndent.Match(d.text) {
		problem += " (YAML cannot be indented with tabs)"
	}
	return fmt.Errorf("%s: yaml: line %d: %s", file, min(offset+line, number), problem)
}
