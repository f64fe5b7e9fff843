package apply

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// ParentLabel is on every child, and holds the UID of its parent. A cache may select by it.
const ParentLabel = ownership.ParentLabel

// ChecksumAnnotation is a key for the result of [Checksum].
const ChecksumAnnotation = ownership.ChecksumAnnotation

// AutoChecksum as the value of [ChecksumAnnotation] stands for a checksum of the child ConfigMaps and Secrets that
// the pods use. They must be in the list that Sync gets, or be applied or kept before the workload.
const AutoChecksum = "auto"

// AutoFSGroup as the fsGroup of a pod template lets containers that are not root write to their volumes. Where a policy assigns
// pods a group, as OpenShift does, it is left out. A dry run of a pod finds that out, so the operator needs the right to create pods.
// That holds for a Deployment, a StatefulSet, a DaemonSet and a Job.
const AutoFSGroup = kinds.AutoFSGroup

// RunAnnotation on a Job names its run, such as by the schema version that it migrates to.
// The Job then runs once for each name, whatever else changes in it.
const RunAnnotation = ownership.RunAnnotation

// Labels returns the labels app.kubernetes.io/name and app.kubernetes.io/instance.
// A value that is too long for a label, as an object's name may be, is cut and ends in a hash of the whole.
func Labels(name, instance string) map[string]string {
	return map[string]string{"app.kubernetes.io/name": labelValue(name), "app.kubernetes.io/instance": labelValue(instance)}
}

func labelValue(text string) string {
	const hashLength = 10
	if len(text) <= validation.LabelValueMaxLength {
		return text
	}
	return text[:validation.LabelValueMaxLength-hashLength-1] + "-" + ownership.Digest([]byte(text))[:hashLength]
}

// Checksum returns a hash of configuration. As an annotation of a pod template, it rolls the pods when data changes.
// Do not give it secrets: whoever can read the annotation could guess them.
func Checksum(data map[string]string) string {
	sorted, _ := json.Marshal(data) // Strings always encode.
	return ownership.Digest(sorted)
}

// SecretChecksum is [Checksum] for the data of Secrets. Without the key, which must itself be secret
// and random, the Secrets' values cannot be guessed from the result.
func SecretChecksum(key []byte, data ...map[string][]byte) string {
	sorted, _ := json.Marshal(data) // Bytes always encode.
	mac := hmac.New(sha256.New, key)
	mac.Write(sorted)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// UniqueName returns a name for a child outside the parent's namespace. No parent of the same kind gets the same one.
func UniqueName(parent client.Object) string {
	const hashLength = 10
	key := client.ObjectKeyFromObject(parent).String()
	readable := strings.NewReplacer("/", "-", ".", "-").Replace(strings.TrimPrefix(key, "/"))
	return readable[:min(len(readable), validation.DNS1123LabelMaxLength-hashLength-1)] + "-" + ownership.Digest([]byte(key))[:hashLength]
}

// Kind returns an empty object of a kind that has no Go type, for [Writer.Prune].
func Kind(apiVersion, kind string) client.Object {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
}

// HasContent reports whether config sets anything besides the object's identity and metadata.
func HasContent(config runtime.ApplyConfiguration) bool {
	var fields map[string]json.RawMessage
	data, err := json.Marshal(config)
	if err != nil || json.Unmarshal(data, &fields) != nil {
		return true // Apply is then called, and reports the error.
	}
	for name, value := range fields {
		if name != "apiVersion" && name != "kind" && name != "metadata" && strings.TrimSpace(string(value)) != "{}" {
			return true
		}
	}
	return false
}
