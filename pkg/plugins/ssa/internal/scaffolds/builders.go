package scaffolds

import (
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// builder describes the working builder of a built-in kind. Its code is in templates/children, under the kind's name.
type builder struct {
	kind    string
	name    string   // of the child, if it is only for a child of that name
	fields  []field  // of the spec, which it reads
	helpers []string // templates of the functions that it shares with other builders
	when    string   // the test of the spec under which the child exists, if it does not always
	needs   string   // a kind without which it has nothing to say
	isSole  bool     // it is only for the child without a name, since a second would be a copy
	advice  string   // what to change in the other builders, if it is added later
}

const headless = "headless"

// builders are in the order of applying: each after those that it refers to.
var builders = []builder{
	{kind: "v1/ServiceAccount"},
	{kind: "rbac.authorization.k8s.io/v1/Role"},
	{kind: "rbac.authorization.k8s.io/v1/RoleBinding", needs: "rbac.authorization.k8s.io/v1/Role"},
	{kind: "v1/ConfigMap", fields: []field{configField}, isSole: true, advice: "Refer to it in a pod template, with apply.Checksum to roll the pods"},
	{kind: "v1/Secret"},
	{kind: "v1/PersistentVolumeClaim", fields: []field{storageField}},
	{kind: "v1/Service", name: headless},
	{kind: "v1/Service", fields: []field{portField}, when: "%s.Port != nil"},
	{kind: "apps/v1/Deployment", fields: []field{imageField, replicasField}, helpers: []string{"podTemplate"}},
	{kind: "apps/v1/StatefulSet", fields: []field{imageField, replicasField}, helpers: []string{"podTemplate"}},
	{kind: "batch/v1/Job", fields: []field{imageField, commandField}, helpers: []string{"jobSpec", "podTemplate"}},
	{kind: "batch/v1/CronJob", fields: []field{imageField, commandField, scheduleField}, helpers: []string{"jobSpec", "podTemplate"}, when: `%s.Schedule != ""`},
	{kind: "policy/v1/PodDisruptionBudget"},
	{kind: "autoscaling/v2/HorizontalPodAutoscaler", fields: []field{replicasField, maxReplicasField}, when: "%s.MaxReplicas != nil",
		advice: "Have the workload's builder leave replicas unset while maxReplicas is set, or the two will fight"},
	{kind: "networking.k8s.io/v1/Ingress", fields: []field{hostField}, when: `%s.Host != ""`},
}

// builderIndex returns the place of a child's builder, or the end of the list if it has none that works among these children.
func builderIndex(child kinds.Child, owned []kinds.Child) int {
	i := slices.IndexFunc(builders, func(b builder) bool {
		return b.kind == child.Kind.String() && (b.name == child.Name || b.name == "" && !b.isSole) &&
			(b.needs == "" || slices.ContainsFunc(owned, func(other kinds.Child) bool { return other.Kind.String() == b.needs }))
	})
	if i < 0 {
		return len(builders)
	}
	return i
}

// field is a field of the spec.
type field struct {
	Name, Type string
	Comment    string
	Markers    []string // besides that it is optional or required
	IsRequired bool
	Default    string // in the CRD
	Sample     string // its value as YAML, if the sample sets it
	importPath string
	isSet      string // tests a required field, which is optional if it is added to a kind that may have objects
}

var (
	namespaceField = field{
		Name: "namespace", Type: "string", IsRequired: true, Comment: "is where the children are made.",
		Markers: []string{"MinLength=1", "MaxLength=63"}, Sample: " default",
	}
	imageField = field{
		Name: "image", Type: "string", IsRequired: true, Comment: "is the container image to run. It must run as a user other than root.",
		Markers: []string{"MinLength=1"}, Sample: " nginxinc/nginx-unprivileged:1.29-alpine",
		isSet: `%s.Image != ""`,
	}
	replicasField = field{
		Name: "replicas", Type: "*int32", Comment: "is the number of pods. Leave it unset to let an autoscaler decide.",
		Markers: []string{"Minimum=0", "Maximum=2147483647"},
	}
	maxReplicasField = field{
		Name: "maxReplicas", Type: "*int32", Comment: "turns autoscaling on, between replicas and this number of pods.",
		Markers: []string{"Minimum=1", "Maximum=2147483647"}, Sample: " 3",
	}
	portField = field{
		Name: "port", Type: "*int32", Comment: "is the TCP port to serve on. There is a Service only while it is set.",
		Markers: []string{"Minimum=1", "Maximum=65535"}, Sample: " 8080",
	}
	configField = field{
		Name: "config", Type: "map[string]string",
		Comment: "is the data of the ConfigMap. Any pods get it as environment variables,\n\t// and are replaced when it changes.",
		Sample:  "\n    GREETING: hello",
	}
	storageField = field{
		Name: "storage", Type: "resource.Quantity", IsRequired: true, importPath: "k8s.io/apimachinery/pkg/api/resource",
		Comment: "is the size of the volume. It can grow if its storage class allows that, and never shrink.",
		Sample:  " 1Gi", isSet: "!%s.Storage.IsZero()",
	}
	commandField = field{
		Name: "command", Type: "[]string", IsRequired: true, Comment: "is what a Job runs, in place of the image's entrypoint.",
		Markers: []string{"MinItems=1"}, Sample: " [echo, done]",
		isSet: "len(%s.Command) > 0",
	}
	scheduleField = field{
		Name: "schedule", Type: "string", Comment: "says when to run the command, in cron's format. There is a CronJob only while it is set.",
		Sample: ` "0 3 * * *"`,
	}
	hostField = field{
		Name: "host", Type: "string", Comment: "is the name to be reached by from outside. There is an Ingress only while it is set.",
		Sample: " app.example.com",
	}
)
