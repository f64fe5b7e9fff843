package gosource

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// File is a parsed Go file, and the edits to be made to it.
type File struct {
	*ast.File
	Path    string
	fset    *token.FileSet
	text    string
	splices []splice
}

type splice struct {
	from, to int
	text     string
}

// Parse reads a file. An error gives the position of the first fault.
func Parse(fs afero.Fs, path string) (*File, error) {
	text, err := textfile.Read(fs, path)
	if err != nil {
		return nil, err
	}
	file := &File{Path: path, fset: token.NewFileSet(), text: text}
	file.File, err = parser.ParseFile(file.fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
	return file, err
}

// Text returns the source of a node.
func (f *File) Text(node ast.Node) string { return f.text[f.offset(node.Pos()):f.offset(node.End())] }

// Source returns the whole text, as it was read.
func (f *File) Source() string { return f.text }

func (f *File) offset(pos token.Pos) int { return f.fset.File(pos).Offset(pos) }

// Replace puts text in the place of what lies between two positions.
func (f *File) Replace(from, to token.Pos, text string) {
	f.splices = append(f.splices, splice{f.offset(from), f.offset(to), text})
}

// Insert puts text at a position.
func (f *File) Insert(at token.Pos, text string) { f.Replace(at, at, text) }

// InsertAbove adds lines above the one that holds pos, indented as that one is.
func (f *File) InsertAbove(pos token.Pos, lines ...string) {
	start := f.fset.File(pos).LineStart(f.Line(pos))
	indent := f.offset(start)
	for f.text[indent] == '\t' || f.text[indent] == ' ' {
		indent++
	}
	for _, line := range lines {
		if line != "" {
			line = f.text[f.offset(start):indent] + line
		}
		f.Replace(start, start, line+"\n")
	}
}

// Save makes the edits, provided that the file still parses.
func (f *File) Save(fs afero.Fs) error { return f.save(fs, false) }

func (f *File) save(fs afero.Fs, keepFormatted bool) error {
	return textfile.Edit(fs, f.Path, func(text string) (string, error) {
		slices.SortStableFunc(f.splices, func(a, b splice) int { return cmp.Compare(a.from, b.from) })
		for _, edit := range slices.Backward(f.splices) {
			text = text[:edit.from] + edit.text + text[edit.to:]
		}
		if _, err := parser.ParseFile(token.NewFileSet(), f.Path, text, parser.SkipObjectResolution); err != nil {
			return "", fmt.Errorf("cannot be edited safely: %w", err)
		}
		if before, _ := format.Source([]byte(f.text)); keepFormatted && string(before) == f.text {
			after, err := format.Source([]byte(text))
			return string(after), err
		}
		return text, nil
	})
}

// Struct returns the struct type that the file declares under a name, or nil.
func (f *File) Struct(name string) *ast.StructType {
	for node := range ast.Preorder(f.File) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
			found, _ := spec.Type.(*ast.StructType)
			return found
		}
	}
	return nil
}

// WithComment returns the start of the comment on the lines right above pos, or pos if there is none.
func (f *File) WithComment(pos token.Pos) token.Pos {
	for _, group := range f.Comments {
		lineStart := f.fset.File(pos).LineStart(f.Line(group.Pos()))
		if f.Line(group.End()) == f.Line(pos)-1 && strings.TrimSpace(f.text[f.offset(lineStart):f.offset(group.Pos())]) == "" {
			return group.Pos()
		}
	}
	return pos
}

// Line returns the number of the line that holds pos.
func (f *File) Line(pos token.Pos) int { return f.fset.PositionFor(pos, false).Line }

// At returns the position of a line and column.
func (f *File) At(at token.Position) token.Pos {
	return f.fset.File(f.Package).LineStart(at.Line) + token.Pos(at.Column-1)
}
