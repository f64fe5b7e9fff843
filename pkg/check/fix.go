package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

// refuseSharedValues lets a mapping be fixed only if each of its uses has the fault. It needs the findings with their repeats.
func (r *run) refuseSharedValues() {
	type mapping struct {
		file string
		place
	}
	faults := map[mapping][]*insertion{}
	for _, f := range r.Findings {
		if at := (mapping{f.File, place{f.Line, f.Column}}); f.insertion != nil && r.sources[f.File].aliases.uses[at.place] > 0 {
			faults[at] = append(faults[at], f.insertion)
		}
	}
	for at, uses := range faults {
		first := uses[0] // which stands for them all from here on
		for _, use := range uses {
			first.refusal, first.list.repeats = cmp.Or(first.refusal, use.refusal), first.list.repeats || use.list.repeats
			if use.list.kind != first.list.kind {
				first.list.kind = ""
			}
		}
		if len(uses) != 1+r.sources[at.file].aliases.uses[at.place] {
			first.refusal = "a YAML alias shares it with another value, which would change too"
		}
	}
}

func (r *run) fix(paths []string) {
	left := []Finding{}
	trees := &kustomizeTrees{all: r.kustomizations, named: paths, searched: map[string]bool{}}
	for file, findings := range byFile(r.Findings) {
		insertions := safeInsertions(r.sources[file], findings, trees)
		if len(insertions) == 0 {
			left = append(left, findings...)
			continue
		}
		if err := r.sources[file].write(insertions); err != nil {
			r.fail(fmt.Errorf("%s: not fixed: %w", file, err))
			left = append(left, findings...)
			continue
		}
		r.FixedFiles, r.Summary.Fixed = append(r.FixedFiles, file), r.Summary.Fixed+len(insertions)

		// What is left is reported on the line where it now stands.
		newLines := slices.DeleteFunc(insertions, func(add *insertion) bool { return add.flow })
		for _, f := range findings {
			if f.insertion == nil || f.NotFixed != "" {
				f.Line += sort.Search(len(newLines), func(i int) bool { return newLines[i].line >= f.Line })
				left = append(left, f)
			}
		}
	}
	r.Findings = left
}

// safeInsertions returns those to make in a file, in order, and notes in the other findings why not.
func safeInsertions(in *source, findings []Finding, trees *kustomizeTrees) []*insertion {
	var insertions []*insertion
	for _, f := range findings {
		if f.insertion != nil && f.insertion.refusal == "" {
			insertions = append(insertions, f.insertion)
		}
	}
	var refusal string
	if len(insertions) > 0 {
		refusal = trees.refusal(in, insertions)
	}
	for i, f := range findings {
		if f.insertion != nil {
			findings[i].NotFixed = cmp.Or(f.insertion.refusal, refusal)
		}
	}
	if refusal != "" {
		return nil
	}
	slices.SortFunc(insertions, func(a, b *insertion) int { return cmp.Or(a.line-b.line, a.column-b.column) })
	return insertions
}

func (s *source) write(insertions []*insertion) error {
	fixed, err := insertAll(s.text, insertions)
	if err != nil {
		return err
	}
	stored, err := os.ReadFile(s.name)
	switch body := bytes.TrimPrefix(stored, []byte("\uFEFF")); {
	case err != nil || bytes.Equal(body, fixed): // through another hard link
		return err
	case !bytes.Equal(body, s.text):
		return errors.New("the file is not UTF-8, or has changed since it was read")
	default:
		return atomicfile.Write(afero.NewOsFs(), s.name, slices.Insert(fixed, 0, stored[:len(stored)-len(body)]...), 0o644)
	}
}
