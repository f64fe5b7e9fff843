package ssa

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// options are the flags of `create api`.
type options struct {
	childOptions
	runtimeOption
	chart          string
	values, expose list
	ssa            bool
	finalizer      bool
	overrides      bool
	scale          bool
	fieldOwner     string
	migrateFrom    list
}

func (o *options) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&o.ssa, "ssa", false,
		"Use Server-Side Apply: generate apply configurations for the kind, and a reconciler that applies")
	o.childOptions.bind(flags, "With --ssa, the")
	o.bindRuntime(flags, "With --ssa, import")
	flags.StringVar(&o.chart, "chart", "", "With --ssa, the folder of a Helm chart whose objects the reconciler creates, and whose values become the spec")
	flags.Var(&o.values, "values", "With --chart, a values file. Each key that it sets becomes a field of the spec, and the file a sample. May be repeated")
	flags.Var(&o.expose, "expose", "With --chart, more keys for the spec (e.g., image.tag,resources)")
	flags.BoolVar(&o.finalizer, "finalizer", false,
		"With --ssa, add a finalizer and a hook that cleans up before the object is deleted")
	flags.BoolVar(&o.overrides, "overrides", false,
		"With --ssa, add spec.commonMetadata and spec.patches, by which users can adjust any child")
	flags.BoolVar(&o.scale, "scale", false,
		"With --ssa, add the scale subresource, for kubectl scale and autoscalers")
	flags.StringVar(&o.fieldOwner, "field-owner", "",
		"With --ssa, the reconciler's name in managedFields (default <project>-<controller>-controller)")
	flags.Var(&o.migrateFrom, "migrate-from",
		"With --ssa, the earlier field managers whose fields the reconciler takes over (e.g., old-operator)")
}

// controllerFlag returns a flag that was given and that shapes the controller, or nothing.
func (o *options) controllerFlag() string {
	switch {
	case o.owns != nil:
		return "--owns"
	case o.from != "":
		return "--from"
	case o.instance != "":
		return "--instance"
	case o.chart != "":
		return "--chart"
	case o.finalizer:
		return "--finalizer"
	case o.overrides:
		return "--overrides"
	case o.scale:
		return "--scale"
	case o.fieldOwner != "":
		return "--field-owner"
	case o.migrateFrom != nil:
		return "--migrate-from"
	}
	return ""
}

func (o *options) check(res *resource.Resource) error {
	switch {
	case o.chart == "" && (o.values != nil || o.expose != nil):
		return errors.New("--values and --expose need --chart")
	case o.chart != "" && (o.from != "" || o.owns != nil):
		return errors.New("--chart cannot be given with --from or --owns; add other children afterwards with `create child`")
	case o.chart != "" && !res.HasAPI():
		return errors.New("--chart writes the spec, so it needs --resource")
	case o.scale && !res.HasAPI():
		return errors.New("--scale changes the kind, so it needs --resource; the manual shows how an existing kind gets it")
	}
	return o.childOptions.check()
}

// resolve fills in a controller's entry. A controller that is scaffolded again keeps its
// field owner unless it is given another, since a new name would strand its fields.
func (o *options) resolve(e entry, rec *record, defaultOwner string) (entry, error) {
	earlier := rec.find(e)
	if !o.ssa && earlier.Manifests != nil {
		return e, fmt.Errorf("the controller of %s has children from manifests, which would be lost; "+
			"pass --ssa with --from or --chart again, or --controller=false", e.Kind)
	} else if !o.ssa {
		e.Owns, e.Finalizer, e.MigrateFrom = earlier.Owns, earlier.Finalizer, earlier.MigrateFrom
		o.overrides, o.scale = earlier.Overrides != nil, earlier.Scale != nil
	} else {
		e.Owns, e.Finalizer, e.MigrateFrom = o.owns, o.finalizer, o.migrateFrom.distinct()
	}
	if earlier.Finalizer && !e.Finalizer {
		slog.Warn("The controller had --finalizer, and now will not remove it from the objects that have it")
	}
	if earlier.Overrides != nil && !o.overrides {
		slog.Warn("The controller had --overrides, and now will undo the patches that its users have made")
	}
	if earlier.Scale != nil && !o.scale {
		slog.Warn("The controller had --scale, and now will not report the count that an autoscaler needs")
	}
	e.FieldOwner = cmp.Or(o.fieldOwner, earlier.FieldOwner, defaultOwner)

	if err := project.CheckManager(e.FieldOwner); err != nil {
		return e, fmt.Errorf("the field owner %w; choose another with --field-owner", err)
	}
	for _, manager := range e.MigrateFrom {
		if err := project.CheckManager(manager); err != nil {
			return e, fmt.Errorf("--migrate-from: the name %w", err)
		}
	}
	for _, other := range rec.Resources {
		if other.FieldOwner != "" && other.Group == e.Group && other.Kind == e.Kind && other.Version != e.Version &&
			other.Controller == e.Controller {
			return e, fmt.Errorf("%s has a controller at %s, which serves every version; pass --controller=false", e.Kind, other.Version)
		}
		if other.FieldOwner == e.FieldOwner && !other.isSame(e) {
			return e, fmt.Errorf("the field owner %q is that of the %s controller, and each would erase the other's fields; "+
				"choose another with --field-owner", e.FieldOwner, other.Kind)
		}
	}
	return e, nil
}

// list is a flag of items between commas, which add up if it is given more than once.
type list []string

func (l *list) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			*l = append(*l, item)
		}
	}
	return nil
}

// distinct returns each item once.
func (l list) distinct() (items []string) {
	for _, item := range l {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func (l *list) String() string { return strings.Join(*l, ",") }

// Type is that of a plain string, the one form in which kubebuilder can pass a flag between two plugins that both have it.
func (*list) Type() string { return "string" }
