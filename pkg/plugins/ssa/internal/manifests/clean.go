package manifests

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const crdKind = "CustomResourceDefinition.apiextensions.k8s.io"

// leaveOut reports whether an object is no child, and notes why.
func (s *Set) leaveOut(o *Object, all []*Object) bool {
	var reason string
	switch hook := TextAt(o.annotations(), hookAnnotation); {
	case hook != "" && o.tree == nil:
		reason = "only Jobs of install and upgrade hooks, and what they need, become children; this one is for " + hook
	case hook != "":
		reason = "it is a Helm hook (" + hook + "). If the others need it, take that annotation off, and add it with `create child`"
	case o.is(crdKind):
		reason = "deleting a CRD deletes all its objects. Install it beside the operator"
	case o.is("Namespace"):
		reason = "the children go where the parent is"
	case o.isMadeByCluster(all):
		reason = "the cluster makes it"
	case len(o.secretKeys()) > 0 && !o.hasFoldedData:
		s.Secrets = append(s.Secrets, Secret{o.Name(), o.secretKeys()})
		reason = "it has values, which do not belong in code. Create it for each new parent; a release that is taken over keeps its own"
	default:
		return false
	}
	s.Note(o, nil, "left out, as %s", reason)
	return true
}

// isDump reports whether the object comes from a cluster, as by `kubectl get -o yaml`.
func (o *Object) isDump() bool {
	return At(o.Content, metadataField, "uid") != nil || At(o.Content, metadataField, "resourceVersion") != nil
}

func (o *Object) isMadeByCluster(all []*Object) bool {
	owner := At(o.Content, metadataField, "ownerReferences", "0")
	return o.isDump() && (o.is("Event", "Endpoints", "EndpointSlice.discovery.k8s.io", "ControllerRevision.apps") ||
		owner != nil && o.is("Pod", "ReplicaSet.apps") ||
		slices.Contains([]string{"Service kubernetes", "ServiceAccount default", "ConfigMap kube-root-ca.crt"}, o.label) ||
		TextAt(o.Content, "type") == "helm.sh/release.v1" ||
		slices.ContainsFunc(all, func(other *Object) bool {
			return TextAt(owner, "kind")+" "+TextAt(owner, nameField) == other.label || o.is("PersistentVolumeClaim") &&
				slices.ContainsFunc(AsList(At(other.Content, specField, "volumeClaimTemplates")), func(claim Value) bool {
					return strings.HasPrefix(o.Name(), TextAt(claim, metadataField, nameField)+"-"+other.Name()+"-")
				})
		}))
}

var (
	serverMetadata = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences",
		"selfLink", "deletionTimestamp", "deletionGracePeriodSeconds"}
	toolMarks = regexp.MustCompile(`^(kubectl\.kubernetes\.io/(last-applied-configuration|restartedAt)|deployment\.kubernetes\.io/revision|` +
		`argocd\.argoproj\.io/(tracking-id|instance|installation-id)|(kustomize|helm)\.toolkit\.fluxcd\.io/(name|namespace)|` +
		`deprecated\.daemonset\.template\.generation|(meta\.helm\.sh|pv\.kubernetes\.io|kubebuilder-ssa)/.*|` +
		`volume\.(beta\.)?kubernetes\.io/(storage-provisioner|selected-node))$`)
	jobLabel = regexp.MustCompile(`^(batch\.kubernetes\.io/)?(controller-uid|job-name)$`)
	// A checksum is of text that has the release's name in it, or of a Secret's values.
	checksum = regexp.MustCompile(`^checksum[/-]|[/-]checksum$`)
)

// clean takes out what a server or a tool has set, and states the protocol of each port.
func (s *Set) clean(o *Object) {
	var removed []string
	hasJobLabels := o.isDump() && o.is("Job.batch") && At(o.Content, specField, "manualSelector") != true
	remove := func(path Path) {
		fields, key := AsMap(At(o.Content, path[:len(path)-1]...)), path[len(path)-1]
		if value := fields[key]; value != nil && (AsMap(value) == nil || len(AsMap(value)) > 0) {
			removed = append(removed, path.String())
		}
		delete(fields, key)
	}
	for _, path := range o.serverFields() {
		remove(path)
	}
	Walk(o.Content, nil, func(path Path, value Value) {
		fields := AsMap(value)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			switch field := path.Field(0); {
			case (field == annotationsField || field == labelsField) && toolMarks.MatchString(key) && !strings.HasSuffix(key, "/prune"),
				field == labelsField && hasJobLabels && jobLabel.MatchString(key),
				field == metadataField && key == "creationTimestamp", field == "volumeClaimTemplates" && key == "status":
				remove(path.With(key))
			case key == "resources" && isContainer(path) && AsMap(fields[key]) != nil && len(AsMap(fields[key])) == 0:
				delete(fields, key) // which is stored the same
			}
		}
		if fields["protocol"] == nil && path.Field(0) == "ports" && (fields["containerPort"] != nil || fields["port"] != nil && o.is("Service")) {
			fields["protocol"] = "TCP"
		}
	})
	if removed != nil {
		s.Note(o, nil, "left out what the cluster or a tool had set: %s", strings.Join(removed, ", "))
	}
}

// These are apply.ChecksumAnnotation and apply.AutoChecksum.
const (
	ChecksumAnnotation = "kubebuilder-ssa/config-checksum"
	AutoChecksum       = "auto"
)

var (
	digest = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// A shorter one may be any identifier, unless its name says that it is a hash.
	shortDigest = regexp.MustCompile(`^[0-9a-f]{8,}$`)
	hashName    = regexp.MustCompile(`(?i)(?:config|conf|secret|settings)\W?(?:hash|sum|sha\d*)$`)
)

// replaceChecksums has the writer compute what a chart did, since a checksum holds for one rendering only.
// hashed has the names of further annotations that are known to hold one.
func (o *Object) replaceChecksums(hashed ...string) {
	Walk(o.Content, nil, func(path Path, value Value) {
		if path.Field(0) != annotationsField {
			return
		}
		annotations := AsMap(value)
		for key, sum := range maps.Clone(annotations) {
			isOfPods := len(path) > 2
			isNamed := checksum.MatchString(key) || slices.Contains(hashed, key)
			isDigest := digest.MatchString(TextAt(sum)) || hashName.MatchString(key) && shortDigest.MatchString(TextAt(sum))
			if isChecksum := isOfPods && (isNamed || isDigest) || isNamed && isDigest; !isChecksum {
				continue
			}
			delete(annotations, key)
			if path.Field(2) == "template" && path.Field(3) == specField && !o.is("Job.batch", "CronJob.batch") {
				annotations[ChecksumAnnotation] = AutoChecksum
			}
		}
	})
}

func isContainer(path Path) bool {
	return (path.Field(0) == "containers" || path.Field(0) == "initContainers") && isIndex(path[len(path)-1])
}

func (o *Object) serverFields() []Path {
	paths := []Path{{"status"}}
	for _, field := range serverMetadata {
		paths = append(paths, Path{metadataField, field})
	}
	if !o.isDump() {
		return paths
	}
	paths = append(paths, Path{metadataField, "finalizers"})
	switch {
	case o.is("Service"):
		paths = append(paths, Path{specField, "clusterIPs"}, Path{specField, "healthCheckNodePort"}, Path{specField, "ipFamilies"})
		if TextAt(o.Content, specField, "clusterIP") != "None" {
			paths = append(paths, Path{specField, "clusterIP"})
		}
		Walk(o.Content, nil, func(path Path, _ Value) {
			if path.Field(0) == "nodePort" {
				paths = append(paths, path)
			}
		})
	case o.is("PersistentVolumeClaim"):
		paths = append(paths, Path{specField, "volumeName"})
	case o.is("ServiceAccount"):
		paths = append(paths, Path{"secrets"})
	case o.is("Pod"):
		paths = append(paths, Path{specField, "nodeName"})
	case o.is("Job.batch") && At(o.Content, specField, "manualSelector") != true:
		paths = append(paths, Path{specField, "selector"})
	}
	return paths
}
