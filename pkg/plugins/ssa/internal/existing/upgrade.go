package existing

import (
	"slices"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/roles"
)

// dataResources are those that outlive their parent by default.
var dataResources = map[string]string{
	"persistentvolumeclaims": "PersistentVolumeClaims", "persistentvolumes": "PersistentVolumes",
	"namespaces": "Namespaces", "customresourcedefinitions": "CustomResourceDefinitions",
}

// upgradeNotes says what a new copy of apply changes for each controller, if the project's copy is of an earlier format.
func upgradeNotes(files afero.Fs) (notes []string) {
	old, _ := gosource.ParsePackage(files, project.SourceFiles(files, project.ApplyDir)) // What does not parse is about to be replaced.
	if names := old.Names(); !names.Has("Writer") || names.Has("UpgradeLimits") {
		return nil
	}
	controllers, _ := project.Controllers(files) // The command has read the project before.
	for _, c := range controllers {
		if setup, err := c.ReadSetup(files); err == nil && c.UsesApply {
			if lines := append(controllerNotes(setup), gateNote(setup)...); lines != nil {
				notes = append(notes, c.File+":\n  "+strings.Join(lines, "\n  "))
			}
		}
	}
	return notes
}

func controllerNotes(setup project.Setup) (lines []string) {
	stem := strings.TrimSuffix(strings.TrimSuffix(setup.File, ".go"), "_controller")
	var rules []rbac.Rule
	hasTemplates := false
	for _, file := range setup.Package {
		if file.Path == setup.File || strings.HasPrefix(file.Path, stem+"_") {
			rules = append(rules, goanalysis.RBACRules(file.Source())...)
			hasTemplates = hasTemplates || gosource.Calls(file.File, "WithVolumeClaimTemplates") != nil
		}
	}
	var made []string
	scope := ""
	for _, rule := range rules {
		if slices.Contains(rule.Verbs, "create") {
			made = append(made, rule.Resources...)
		}
		if rule.Namespace != "" {
			scope = ",namespace=" + rule.Namespace
		}
	}
	wanted := roles.ForInspection(made, hasTemplates, scope)
	for _, resource := range made {
		if kinds := dataResources[resource]; kinds != "" {
			lines = append(lines, kinds+" now outlive their parent. To have them deleted with it, give them apply.DeleteWithParent.")
			if resource == "persistentvolumeclaims" { // Taking the owner reference off those that exist may need it.
				wanted = append(wanted, roles.Permission{Resource: resource, Verbs: []string{"delete"}, Scope: scope})
			}
		} else if resource == "secrets" {
			lines = append(lines, "A Secret that is read with writer.Get now outlives its parent, unless it has apply.DeleteWithParent.")
		}
	}
	if wanted = slices.DeleteFunc(wanted, func(p roles.Permission) bool { return p.IsGrantedBy(rules) }); len(wanted) > 0 {
		lines = append(lines, "To let the writer look after pods and volumes, add these markers, and run `make manifests`:")
		for _, p := range wanted {
			lines = append(lines, "  "+p.String())
		}
	}
	return lines
}

func gateNote(setup project.Setup) []string {
	for _, file := range setup.Package {
		if file.Path == setup.File && gosource.Calls(file.File, "Ready") != nil {
			return []string{
				"To have a new build change a few parents at a time, add this line before Complete in SetupWithManager:",
				"  WatchesRawSource(r.applier.LimitUpgrades(apply.UpgradeLimits{First: 1, Percent: 10, MinReadySeconds: 30})).",
			}
		}
	}
	return nil
}
