package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The storage classes. A volume of the default class is made at once, and grows while it is in use.
const (
	DefaultClass  = "standard"
	OnDemandClass = "on-demand" // is made once a pod needs it
	OfflineClass  = "offline"   // finishes growing only when its pod restarts
	StuckClass    = "stuck"     // accepts a larger size, and never grows
	FixedClass    = "fixed"     // refuses a larger size
)

const provisioner = "test.example.com"

func addStorageClasses(ctx context.Context, admin client.Client) (err error) {
	for _, name := range []string{DefaultClass, OnDemandClass, OfflineClass, StuckClass, FixedClass} {
		class := &storagev1.StorageClass{Provisioner: provisioner, AllowVolumeExpansion: new(name != FixedClass)}
		class.Name, class.Annotations = name, map[string]string{"storageclass.kubernetes.io/is-default-class": fmt.Sprint(name == DefaultClass)}
		if name == OnDemandClass {
			class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
		}
		err = errors.Join(err, client.IgnoreAlreadyExists(admin.Create(ctx, class)))
	}
	return err
}

func isResizePending(c corev1.PersistentVolumeClaimCondition) bool {
	return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending
}

// actAsStorage makes and grows volumes. Kubernetes' own controller asks for them, and binds them.
func actAsStorage(ctx context.Context, admin client.Client) {
	claims := &corev1.PersistentVolumeClaimList{}
	_ = admin.List(ctx, claims)
	for _, claim := range claims.Items {
		class, requests := ptr.Deref(claim.Spec.StorageClassName, ""), claim.Spec.Resources.Requests
		switch {
		case claim.Spec.VolumeName == "" && claim.Annotations["volume.kubernetes.io/storage-provisioner"] == provisioner:
			_ = admin.Create(ctx, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID)}, Spec: corev1.PersistentVolumeSpec{
				Capacity: requests, AccessModes: claim.Spec.AccessModes, StorageClassName: class,
				ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: claim.Name}},
			}})
		case claim.Status.Phase != corev1.ClaimBound || claim.Status.Capacity.Storage().Cmp(*requests.Storage()) >= 0 ||
			class == StuckClass || slices.ContainsFunc(claim.Status.Conditions, isResizePending):
		case class == OfflineClass:
			claim.Status.Conditions = append(claim.Status.Conditions, corev1.PersistentVolumeClaimCondition{
				Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
			})
			_ = admin.Status().Update(ctx, &claim)
		default:
			claim.Status.Capacity = requests
			_ = admin.Status().Update(ctx, &claim)
		}
	}
}

// mountVolumes reports whether a pod's claims are bound. As the scheduler does, it gives a node to those that are not.
func mountVolumes(ctx context.Context, admin client.Client, pod *corev1.Pod) bool {
	const selectedNode = "volume.kubernetes.io/selected-node"
	for _, volume := range pod.Spec.Volumes {
		claim := &corev1.PersistentVolumeClaim{}
		switch source := volume.PersistentVolumeClaim; {
		case source == nil:
		case admin.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.ClaimName}, claim) != nil:
			return false
		case claim.Status.Phase != corev1.ClaimBound:
			if ptr.Deref(claim.Spec.StorageClassName, "") == OnDemandClass && claim.Annotations[selectedNode] == "" {
				metav1.SetMetaDataAnnotation(&claim.ObjectMeta, selectedNode, "node")
				_ = admin.Update(ctx, claim)
			}
			return false
		}
	}
	return true
}
