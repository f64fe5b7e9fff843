package project

import (
	"os"
	"path/filepath"
	"strings"
)

// WriteModule makes the folder a module of the given name, with the requirements of this repository.
func (p *Project) WriteModule(name string) error {
	for _, file := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(Root, file))
		if err != nil {
			return err
		}
		text := strings.Replace(string(content), "module github.com/kubebuilderssa/kubebuilder-ssa", "module "+name, 1)
		if err := os.WriteFile(p.Path(file), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
