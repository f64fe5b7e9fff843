package convert

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// needsPatch reports whether converted code writes a resource that it has these verbs for.
// Code that writes through an interface is taken to write all that it may both create and update.
func (c *conversion) needsPatch(resource string, verbs sets.Set[string]) bool {
	return !verbs.HasAny("patch", "*") && verbs.HasAny("create", "update") && slices.ContainsFunc(c.Converted, func(write Write) bool {
		if write.Kind == "" {
			return verbs.HasAll("create", "update") && resource != "leases" && !strings.Contains(resource, "/")
		}
		kind := strings.ToLower(write.Kind) // whose plural is its author's choice
		return slices.Contains([]string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}, resource)
	})
}

var (
	verbsArgument     = regexp.MustCompile(`\bverbs=(?:\{[^}]*\}|[^,\s]+)`)
	resourcesArgument = regexp.MustCompile(`\bresources=(?:\{[^}]*\}|[^,\s]+)`)
)

// grantPatch adds the verb to the markers that lack it.
func (c *conversion) grantPatch() error {
	granted := map[string]sets.Set[string]{}
	id := func(rule rbac.Rule, resource string) string {
		return fmt.Sprint(strings.ReplaceAll(strings.Join(rule.Groups, ";"), "core", ""), resource, rule.Namespace, rule.ResourceNames)
	}
	var marked []string
	err := project.Walk(c.files, func(path string) error {
		text, err := textfile.Read(c.files, path)
		for _, rule := range goanalysis.RBACRules(text) {
			marked = append(marked, path)
			for _, resource := range rule.Resources {
				granted[id(rule, resource)] = granted[id(rule, resource)].Union(sets.New(rule.Verbs...))
			}
		}
		return err
	})
	extend := func(line string, rule rbac.Rule) string {
		lacking := slices.DeleteFunc(slices.Clone(rule.Resources), func(resource string) bool {
			return !sets.New(rule.Verbs...).HasAny("create", "update") || !c.needsPatch(resource, granted[id(rule, resource)])
		})
		for _, resource := range lacking {
			granted[id(rule, resource)].Insert("patch")
		}
		switch len(lacking) {
		case 0:
			return line
		case len(rule.Resources):
			return verbsArgument.ReplaceAllLiteralString(line, "verbs="+strings.Join(append(rule.Verbs, "patch"), ";"))
		}
		return line + resourcesArgument.ReplaceAllLiteralString(verbsArgument.ReplaceAllLiteralString(line, "verbs=patch"), "resources="+strings.Join(lacking, ";"))
	}
	for _, path := range slices.Compact(marked) {
		err = errors.Join(err, textfile.Edit(c.files, path, func(text string) (string, error) {
			var edited strings.Builder
			for line := range strings.Lines(text) {
				for _, rule := range goanalysis.RBACRules(line) {
					line = extend(line, rule)
				}
				edited.WriteString(line)
			}
			if edited.String() != text {
				c.Notes = append(c.Notes, Note{path, "an RBAC marker now grants patch; run `make manifests`, and deploy the role with the operator"})
			}
			return edited.String(), nil
		}))
	}
	return err
}

var (
	ruleStart = regexp.MustCompile(`(?m)^\s*- +(?:apiGroups|resources|verbs):`)
	word      = regexp.MustCompile(`[\w*/.-]+`)
	// These are generated from the markers, or are not the operator's own.
	otherRole = regexp.MustCompile(`^config/rbac/role\.yaml$|(?:editor|admin|viewer|leader.election).role`)
)

// noteRoles names the roles that are kept by hand. It reads them as text, since those of a chart are templates.
func (c *conversion) noteRoles() error {
	return c.eachFile(func(path string) bool {
		return (filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml") && !otherRole.MatchString(path)
	}, func(path, text string) {
		if !strings.Contains(text, "rbac.authorization.k8s.io") {
			return
		}
		lacking := sets.New[string]()
		for _, rule := range ruleStart.Split(text, -1)[1:] {
			rule, _, _ = strings.Cut(rule, "\n---")
			words := sets.New(word.FindAllString(rule, -1)...)
			for resource := range words {
				if strings.HasSuffix(resource, "s") && !slices.Contains([]string{"resources", "verbs", "apiGroups", "apps", "resourceNames"}, resource) && c.needsPatch(resource, words) {
					lacking.Insert(resource)
				}
			}
		}
		if lacking.Len() > 0 {
			c.Notes = append(c.Notes, Note{path, "if this role is the operator's, add the verb patch for " + strings.Join(sets.List(lacking), ", ")})
		}
	})
}

// eachFile reads the project's files that are selected by path.
func (c *conversion) eachFile(isWanted func(path string) bool, visit func(path, text string)) error {
	const maxSize = 8 << 20
	return afero.Walk(c.files, ".", func(path string, info fs.FileInfo, err error) error {
		switch {
		case info == nil:
			return err
		case info.IsDir() && (err != nil || path != "." && project.IsIgnored(info.Name())):
			return filepath.SkipDir
		case !info.Mode().IsRegular() || info.Size() > maxSize || !isWanted(path):
			return nil
		}
		text, err := textfile.Read(c.files, path)
		visit(path, text)
		return err
	})
}
