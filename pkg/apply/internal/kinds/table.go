package kinds

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Of returns what is special to a kind, at any version.
func Of(gvk schema.GroupVersionKind) *Kind { return cmp.Or(special[gvk.Group][gvk.Kind], ordinary) }

var (
	ordinary = &Kind{}
	// configuration is for custom kinds that have a status subresource, which their controllers do not fill by default.
	configuration = &Kind{Readiness: readyAtOnce}
)

// special has the kinds by their groups.
var special = map[string]map[string]*Kind{
	"": {
		"ConfigMap":        {Readiness: readyAtOnce, IsUsedByPods: true},
		"Namespace":        {HoldsData: true},
		"PersistentVolume": {HoldsData: true},
		"PersistentVolumeClaim": {
			HoldsData: true, IsUsedByPods: true, Adjust: keepLargerSize, Replace: replaceClaim, Safe: []Path{"spec resources requests storage"},
			Readiness: judging(claimReadiness), ShouldInspect: isInProgress, Inspect: inspectClaim,
		},
		"Pod":                   {Readiness: podReadiness},
		"ReplicationController": {Obstacles: portObstacles},
		"Secret": {
			Normalize: foldStringData, SecretField: "data", IsUsedByPods: true, Prepare: generateValues, Replace: replaceSecret, Readiness: readyAtOnce,
		},
		"Service":        {Obstacles: portObstacles, CheckChange: checkHeadless, Allocated: allocatedToService, Safe: []Path{Selector}, Readiness: readyAtOnce},
		"ServiceAccount": {IsUsedByPods: true, Adjust: sharePullSecrets, Readiness: readyAtOnce},
	},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration":   {Adjust: dropPlaceholderBundles},
		"ValidatingWebhookConfiguration": {Adjust: dropPlaceholderBundles},
	},
	"apiextensions.k8s.io":   {"CustomResourceDefinition": {HoldsData: true, Adjust: dropPlaceholderBundles}},
	"apiregistration.k8s.io": {"APIService": {Adjust: dropPlaceholderBundles}},
	"apps": {
		"DaemonSet": {
			Adjust: leaveGroupToPolicy, Obstacles: workloadObstacles, Rollout: rolling(daemonSetRollout),
			Readiness: judging(daemonSetReadiness), ShouldInspect: hasPodsToInspect, Inspect: inspectPods,
		},
		"Deployment": {
			Adjust: leaveGroupToPolicy, Obstacles: workloadObstacles, Rollout: rolling(deploymentRollout),
			Readiness: judging(deploymentReadiness), ShouldInspect: hasPodsToInspect, Inspect: inspectPods,
		},
		"ReplicaSet": {Obstacles: portObstacles},
		"StatefulSet": {
			Prepare: leaveRolloutToOperator, Adjust: adjustStatefulSet, Obstacles: workloadObstacles, Replace: replaceStatefulSet,
			Safe:      []Path{"metadata annotations " + ownership.StorageAnnotation, "metadata annotations " + ownership.ScaleDownAnnotation},
			Rollout:   rolling(statefulSetRollout),
			Readiness: judging(statefulSetReadiness), ShouldInspect: shouldInspectStatefulSet, Inspect: inspectStatefulSet,
		},
	},
	"autoscaling": {"HorizontalPodAutoscaler": {Safe: []Path{"spec minReplicas", "spec maxReplicas"}}},
	"batch": {
		"CronJob": {Obstacles: portObstacles, Safe: []Path{"spec schedule", "spec suspend", "spec timeZone"}},
		"Job": {
			RunsOnce: true, ServerLabels: jobLabels, Prepare: prepareJob, Adjust: leaveGroupToPolicy, CheckChange: checkRun, Replace: replaceJob,
			Readiness: jobReadiness, ShouldInspect: hasUnreadyPods, Inspect: inspectPods,
		},
	},
	"rbac.authorization.k8s.io": {"ClusterRole": {Adjust: dropAggregatedRules}},

	"monitoring.coreos.com": {
		"AlertmanagerConfig": configuration, "PodMonitor": configuration, "Probe": configuration,
		"PrometheusRule": configuration, "ScrapeConfig": configuration, "ServiceMonitor": configuration,
	},
	"networking.istio.io": {
		"DestinationRule": configuration, "EnvoyFilter": configuration, "Gateway": configuration,
		"ServiceEntry": configuration, "Sidecar": configuration, "VirtualService": configuration,
	},
	"security.istio.io": {"AuthorizationPolicy": configuration, "PeerAuthentication": configuration, "RequestAuthentication": configuration},
}
