package project

import (
	"os"
	"path/filepath"

	"github.com/spf13/afero"
	"golang.org/x/tools/go/packages"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/applygen"
)

// Kind is the generator's. That is copied into projects and must stand alone, so the definition lives there.
type Kind = applygen.Kind

// Kinds finds the kinds of the project in the working directory. It may return some beside an error.
func Kinds(files afero.Fs) ([]Kind, error) { return applygen.FindKinds(".", afero.NewIOFS(files)) }

// KindsOf finds those of a package that is loaded already.
func KindsOf(pkg *packages.Package) ([]Kind, error) { return applygen.KindsOf(pkg) }

// FileOf returns the path, in the project, of the file that declares a kind.
func FileOf(kind Kind) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.Rel(dir, kind.File)
}
