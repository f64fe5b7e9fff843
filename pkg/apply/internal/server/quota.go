package server

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
)

var exceededQuota = regexp.MustCompile(`: exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)$`)

// Quota is what a refusal says of the resources that a new object would exceed.
type Quota struct{ Requested, Used, Limit corev1.ResourceList }

// ExceededQuota returns the zero value for any other error. The server checks quotas last, so all else was accepted.
func ExceededQuota(err error) Quota {
	if !apierrors.IsForbidden(err) {
		return Quota{}
	}
	match := exceededQuota.FindStringSubmatch(err.Error())
	if match == nil {
		return Quota{}
	}
	return Quota{parseResources(match[1]), parseResources(match[2]), parseResources(match[3])}
}

func parseResources(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)], _ = resource.ParseQuantity(amount) // The server printed it.
	}
	return list
}

// FitsWithout reports whether the request fits once these resources are freed.
func (q Quota) FitsWithout(freed corev1.ResourceList) bool {
	for name, total := range q.Requested {
		total.Add(q.Used[name])
		if total.Sub(freed[name]); total.Cmp(q.Limit[name]) > 0 {
			return false
		}
	}
	return true
}
