package gosource

import (
	"go/ast"
	"go/token"
	"iter"
	"strings"
)

// The markers that say what a type or a package is.
const (
	GenerateMarker = "kubebuilder:ac:generate"
	GroupMarker    = "groupName"
	RootMarker     = "kubebuilder:object:root"
	ClientMarker   = "genclient"
)

// Markers are comments such as "// +genclient", with or without the space. They are found in order to be edited:
// what they mean is for controller-tools to say.
type Markers []*ast.Comment

// Find returns the marker of a name, with whatever arguments, or nil.
func (all Markers) Find(name string) *ast.Comment {
	for _, comment := range all {
		if rest, ok := strings.CutPrefix(markerText(comment), name); ok && (rest == "" || rest[0] == '=') {
			return comment
		}
	}
	return nil
}

// markerText returns a marker without its comment sign and its plus, and nothing for another comment.
func markerText(comment *ast.Comment) string {
	if text, ok := strings.CutPrefix(strings.TrimSpace(strings.TrimPrefix(comment.Text, "//")), "+"); ok {
		return text
	}
	return ""
}

// markersBetween returns the markers in the last groups of comments between two positions.
// controller-gen reads two groups above a declaration: its doc comment, and the one before.
func (f *File) markersBetween(from, to token.Pos, groups int) Markers {
	var all Markers
	for i := len(f.Comments) - 1; i >= 0 && groups > 0; i-- {
		if group := f.Comments[i]; group.Pos() >= from && group.End() <= to {
			groups--
			for _, comment := range group.List {
				if markerText(comment) != "" {
					all = append(all, comment)
				}
			}
		}
	}
	return all
}

// Types returns the types that the file declares at its top level, with their markers.
func (f *File) Types() iter.Seq2[*ast.TypeSpec, Markers] {
	return func(yield func(*ast.TypeSpec, Markers) bool) {
		from := f.Name.End()
		for _, decl := range f.Decls {
			if general, ok := decl.(*ast.GenDecl); ok && general.Tok == token.TYPE {
				from = max(from, general.Lparen)
				for _, spec := range general.Specs {
					if !yield(spec.(*ast.TypeSpec), f.markersBetween(from, spec.Pos(), 2)) {
						return
					}
					from = spec.End()
				}
			}
			from = decl.End()
		}
	}
}

// PackageMarkers returns those above the package clause or, in a file that declares no type, anywhere.
func (f *File) PackageMarkers() Markers {
	end := f.FileEnd
	for range f.Types() {
		end = f.Package
	}
	return f.markersBetween(f.FileStart, end, len(f.Comments))
}
