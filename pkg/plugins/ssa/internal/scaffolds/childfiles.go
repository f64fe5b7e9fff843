package scaffolds

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// maxLines is the length past which builders are spread over several files.
const maxLines = 300

func (v *controllerView) childrenFile() string { return v.stem + "_children.go" }

// removeChildFiles removes the files of builders.
func (v *controllerView) removeChildFiles(files afero.Fs) error {
	for _, path := range project.SourceFiles(files, filepath.Dir(v.stem)) {
		if path == v.childrenFile() || strings.HasPrefix(path, v.stem+"_children_") {
			if err := files.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// childFiles lays out the code of the children: in one file, or else by kind, or else by object.
// With withList, the first file has the function that lists them.
func (v *controllerView) childFiles(files afero.Fs, withList bool) ([]goFile, error) {
	children := v.added()
	before, after := v.helpers()
	first := goFile{path: v.pathFor(children[0], true)}
	if withList {
		first.path, before = v.childrenFile(), append([]string{"list"}, before...)
	}
	head, headErr := v.renderAll(before)
	tail, err := v.renderAll(after)
	head, err = head+v.shared, errors.Join(headErr, err)
	sources, byKind, total := make([]string, len(children)), map[string]int{}, strings.Count(head+tail, "\n")
	for i, child := range children {
		source, renderErr := child.render()
		sources[i], err = source+"\n", errors.Join(err, renderErr)
		byKind[child.Plural] += strings.Count(sources[i], "\n")
		total += strings.Count(sources[i], "\n")
	}
	if first.body = head + strings.Join(sources, "") + tail; total <= maxLines {
		return []goFile{first.atFreePath(files)}, err
	}

	if first.body = head + tail; !withList {
		first.path = v.stem + "_children_shared.go"
	}
	all := []goFile{first}
	for i, child := range children {
		path := v.pathFor(child, byKind[child.Plural] > maxLines)
		if j := slices.IndexFunc(all, func(file goFile) bool { return file.path == path }); j >= 0 {
			all[j].body += sources[i]
		} else {
			all = append(all, goFile{path, sources[i]})
		}
	}
	for i, file := range all {
		all[i] = file.atFreePath(files)
	}
	return slices.DeleteFunc(all, func(file goFile) bool { return file.body == "" }), err
}

func (v *controllerView) renderAll(names []string) (text string, err error) {
	sources := make([]string, len(names))
	for i, name := range names {
		source, renderErr := render(name+".go.tmpl", v)
		sources[i], err = source+"\n", errors.Join(err, renderErr)
	}
	return strings.Join(sources, ""), err
}

// pathFor ends in the kind, since Go gives a meaning to a last word such as test or linux.
func (v *controllerView) pathFor(child childView, withName bool) string {
	name := child.Name
	if child.manifest != nil {
		name = v.Manifests.ShortName(child.manifest)
	}
	if name = manifests.Camel(name); !withName || name == "" {
		return v.stem + "_children_" + strings.ToLower(manifests.Camel(child.Plural)) + ".go"
	}
	return v.stem + "_children_" + strings.ToLower(name+"_"+manifests.Camel(child.Plural)) + ".go"
}

func (f goFile) atFreePath(files afero.Fs) goFile {
	stem := strings.TrimSuffix(f.path, ".go")
	for i := 2; ; i++ {
		if exists, _ := afero.Exists(files, f.path); !exists {
			return f
		}
		f.path = stem + strconv.Itoa(i) + ".go"
	}
}
