// Package yamldoc splits YAML into its documents, and keeps count of their lines.
package yamldoc

import (
	"bytes"
	"iter"
)

// Lines counts them as the YAML parser does.
func Lines(src []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for i, b := range src {
			if b > '\r' && b < 0x80 || BreakLength(src[start:i+1]) == 0 || bytes.HasPrefix(src[i:], []byte("\r\n")) {
				continue
			}
			if !yield(src[start : i+1]) {
				return
			}
			start = i + 1
		}
		if start < len(src) {
			yield(src[start:])
		}
	}
}

var lineBreaks = [][]byte{[]byte("\r\n"), []byte("\n"), []byte("\r"), []byte("\u0085"), []byte("\u2028"), []byte("\u2029")}

// BreakLength is that of the line break at the end of a line.
func BreakLength(line []byte) int {
	for _, lineBreak := range lineBreaks {
		if bytes.HasSuffix(line, lineBreak) {
			return len(lineBreak)
		}
	}
	return 0
}

// Split yields each document with the number of lines before it.
func Split(src []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var start, startLine, offset, number int
		afterDirective := false
		for line := range Lines(src) {
			if offset > start && !afterDirective && bytes.HasPrefix(line, []byte("---")) && (len(line) == 3 || line[3] <= ' ') {
				if !yield(startLine, src[start:offset]) {
					return
				}
				start, startLine = offset, number
			}
			offset, number, afterDirective = offset+len(line), number+1, line[0] == '%'
		}
		yield(startLine, src[start:])
	}
}
