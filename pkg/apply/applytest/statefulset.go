package applytest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// statefulSet stands in for the controller of one. It keeps no old template, so a pod below a partition is also made from the new one.
type statefulSet struct {
	appsv1.StatefulSet
	pods     *podGroup
	revision string
	// names are those of the pods that it is to have, in order.
	names []string
}

func runStatefulSet(ctx context.Context, pods *podGroup) (content.Map, error) {
	s := &statefulSet{pods: pods, revision: pods.workload.GetName() + "-" + pods.hash}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(pods.workload.Object, &s.StatefulSet); err != nil {
		return nil, err
	}
	for index := range int(ptr.Deref(s.Spec.Replicas, 1)) {
		s.names = append(s.names, fmt.Sprintf("%s-%d", s.Name, s.ordinal(index)))
	}
	if err := s.scale(ctx); err != nil {
		return nil, err
	}
	if err := s.update(ctx); err != nil {
		return nil, err
	}
	return s.status(), nil
}

func (s *statefulSet) ordinal(index int) int {
	return int(ptr.Deref(s.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start) + index
}

func (s *statefulSet) isOrdered() bool {
	return s.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (s *statefulSet) isUpdated(pod *corev1.Pod) bool {
	return pod.Labels[appsv1.StatefulSetRevisionLabel] == s.revision
}

func (s *statefulSet) scale(ctx context.Context) error {
	for index, name := range s.names {
		if s.pods.byName[name] == nil {
			if err := s.create(ctx, index); err != nil {
				return err
			}
		}
		if s.isOrdered() && !kinds.IsPodReady(s.pods.byName[name]) {
			return nil
		}
	}
	return s.pods.keepOnly(ctx, s.names)
}

// update replaces the outdated pods from the last to the first, and stops at one that is not ready.
func (s *statefulSet) update(ctx context.Context) error {
	strategy := s.Spec.UpdateStrategy
	isStuck := s.isOrdered() && s.pods.count(kinds.IsPodReady) < int64(len(s.names))
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || isStuck {
		return nil
	}
	partition := ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	for index := len(s.names) - 1; index >= int(partition); index-- {
		name := s.names[index]
		if !s.isUpdated(s.pods.byName[name]) {
			if err := s.pods.delete(ctx, name); err != nil {
				return err
			}
			if err := s.create(ctx, index); err != nil {
				return err
			}
		}
		if !kinds.IsPodReady(s.pods.byName[name]) {
			return nil
		}
	}
	return nil
}

func (s *statefulSet) create(ctx context.Context, index int) error {
	name := s.names[index]
	pod := s.pods.newPod(name, labels.Set{
		appsv1.StatefulSetRevisionLabel: s.revision, appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: strconv.Itoa(s.ordinal(index)),
	})
	pod.Spec.Hostname, pod.Spec.Subdomain = name, s.Spec.ServiceName
	for _, claim := range s.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == claim.Name })
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + name}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
	return s.pods.create(ctx, pod)
}

func (s *statefulSet) status() content.Map {
	all, ready, updated := int64(len(s.pods.byName)), s.pods.count(kinds.IsPodReady), s.pods.count(s.isUpdated)
	current := cmp.Or(s.Status.CurrentRevision, s.revision)
	isRolledOut := updated == all && ready == int64(len(s.names))
	if isRolledOut && s.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
		current = s.revision
	}
	return content.Map{
		"observedGeneration": s.Generation, "replicas": all, "readyReplicas": ready, "availableReplicas": ready,
		"updateRevision": s.revision, "updatedReplicas": updated, "currentRevision": current,
		"currentReplicas": s.pods.count(func(pod *corev1.Pod) bool { return pod.Labels[appsv1.StatefulSetRevisionLabel] == current }),
	}
}
