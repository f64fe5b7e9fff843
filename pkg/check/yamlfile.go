package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// source is an input that may hold manifests.
type source struct {
	name      string
	named     bool // by the user, and not found in a folder
	isPatch   bool
	text      []byte // in UTF-8, with no byte-order mark
	aliases   aliases
	crdFields int
}

// maxDataBytes is the size up to which a file that cannot hold an object is still parsed, for its syntax errors.
const maxDataBytes = 1 << 20

// apiVersionKey leaves out the numbers that other formats have under that name, and the objects of a schema.
var apiVersionKey = regexp.MustCompile(`(?:^|[\r\n{,])[\s-]*["']?apiVersion["']?\s*:\s*["']?[^\s\d{"']`)

// isData reports whether the input shows no sign of being meant for Kubernetes.
func (s *source) isData() bool {
	return !bytes.Contains(s.text, []byte("apiVersion")) || !apiVersionKey.Match(s.text)
}

func (r *run) readManifests(in *source, from io.Reader) (err error) {
	in.text, err = io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", in.name, err)
	case len(in.text) > maxBytes && (in.named || !in.isData()):
		return fmt.Errorf("%s: %w", in.name, errTooLarge)
	case len(in.text) > maxDataBytes && in.isData():
		r.Summary.NotKubernetes++
		return nil
	}
	in.aliases.uses = map[place]int{}
	before := r.Report
	for doc := range documents(in.text) {
		roots, err := doc.parse()
		if err != nil {
			return r.unparsed(in, doc, err, r.Summary.Templates > before.Summary.Templates)
		}
		for _, root := range roots {
			switch err := in.aliases.expand(root, 1, false); {
			case errors.Is(err, errTemplate):
				r.Summary.Templates++
			case err != nil:
				return fmt.Errorf("%s:%d: %w", in.name, root.Line, err)
			case root.ShortTag() != "!!null":
				r.readObjects(in, doc, root)
			}
		}
		if in.crdFields > maxFields {
			return fmt.Errorf("%s:%d: %w", in.name, doc.line+1, errManyFields)
		}
		if limit := len(before.Findings) + maxFindings; len(r.Findings) > limit {
			r.Findings = r.Findings[:limit]
			return fmt.Errorf("%s:%d: %w", in.name, doc.line+1, errManyFindings)
		}
	}
	return nil
}

// unparsed counts the rest of an input as skipped, or says what is wrong with it, and on which line.
func (r *run) unparsed(in *source, doc document, err error, isTemplate bool) error {
	switch {
	case errors.Is(err, errLargeDocument):
		return fmt.Errorf("%s:%d: %w", in.name, doc.line+1, err)
	case strings.Contains(err.Error(), "exceeded max depth"):
		return fmt.Errorf("%s:%d: %w", in.name, doc.line+1, errTooDeep)
	case isTemplate || doc.failsByTemplate(err):
		r.Summary.Templates++
		return nil
	case !in.named && in.isData():
		r.Summary.NotKubernetes++
		return nil
	}
	return doc.syntaxError(in.name, err)
}
