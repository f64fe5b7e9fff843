package override_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/override"
)

const (
	everything = Allowance(1<<16 - 1)
	role       = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: db, namespace: shop}}"
	policy     = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: db, namespace: shop}, spec: {policyTypes: [Ingress]}}"
	ingress    = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: db, namespace: shop}, spec: {rules: [{host: a}]}}"
	nodePort   = "{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}, spec: {type: NodePort, ports: [{port: 53}]}}"
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: db, namespace: shop}, spec: {template: {spec: {
  initContainers: [{name: chown, securityContext: {runAsUser: 0}}],
  containers: [{name: db, image: db, securityContext: {runAsUser: 999, readOnlyRootFilesystem: true, capabilities: {drop: [NET_RAW]}}}]}}}}`
	scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: db, namespace: shop}, spec: {scaleTargetRef: {name: db}}}"
)

func faultOf(child string, allowed Allowance, text string) error {
	_, err := patch(childOf(child), allowed, text)
	return err
}

var _ = DescribeTable("No author can allow a patch", func(child, text string) {
	Expect(faultOf(child, everything, text)).To(MatchError(ContainSubstring("the operator's alone")))
},
	EntryDescription("%[2]s"),
	Entry(nil, service, "metadata: {name: other}"),
	Entry(nil, service, "metadata: {namespace: null}"),
	Entry(nil, service, "metadata: {finalizers: [a/b]}"),
	Entry(nil, service, "metadata: {ownerReferences: [{uid: a}]}"),
	Entry(nil, service, "metadata: {annotations: {kubebuilder-ssa/prune: enabled}}"),
	Entry(nil, service, "spec: {selector: {app: other}}"),
	Entry(nil, service, "[{op: remove, path: /spec/selector}]"),
	Entry(nil, service, "status: {loadBalancer: {}}"),
	Entry(nil, scaler, "spec: {scaleTargetRef: {name: other}}"),
	Entry(nil, statefulSet, "spec: {template: {metadata: {annotations: null}}}"),
	Entry(nil, statefulSet, "spec: {template: {metadata: {labels: {app: other}}}}"),
	Entry(nil, statefulSet, "spec: {ordinals: {start: 5}}"),
	Entry(nil, deployment, "spec: {replicas: 1}"),
	Entry(nil, secret, "type: kubernetes.io/service-account-token"),
	Entry(nil, secret, "stringData: {password: mine}"),
)

var _ = DescribeTable("A patch needs an allowance", func(required Allowance, child, text string) {
	Expect(faultOf(child, everything&^required, text)).To(MatchError(ContainSubstring("built with Allow")))
	Expect(faultOf(child, required, text)).To(Succeed())
},
	EntryDescription("%[3]s"),
	Entry(nil, RBAC, role, "metadata: {labels: {a: b}}"),
	Entry(nil, Policies, policy, "spec: {ingress: [{}]}"),
	Entry(nil, OtherNamespaces, widget, "spec: {source: {namespace: other}}"),
	Entry(nil, ServiceAccounts, statefulSet, inPod("serviceAccountName: admin")),
	Entry(nil, ServiceAccounts, statefulSet, inPod("serviceAccountName: null")),
	Entry(nil, ServiceAccounts, statefulSet, inPod("volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: t}}]}}]")),
	Entry(nil, ServiceAccounts, widget, "spec: {serviceAccountName: admin}"),
	Entry(nil, HostAccess, statefulSet, inPod("volumes: [{name: settings, hostPath: {path: /}}]")),
	Entry(nil, HostAccess, statefulSet, inPod("hostPID: true")),
	Entry(nil, HostAccess, statefulSet, inContainer("ports: [{containerPort: 53, hostPort: 53}]")),
	Entry(nil, HostAccess, statefulSet, inContainer("readinessProbe: {tcpSocket: {host: other}}")),
	Entry(nil, Privileges, statefulSet, inContainer("securityContext: {capabilities: {add: [SYS_ADMIN]}}")),
	Entry(nil, Privileges, statefulSet, inContainer("securityContext: null")),
	Entry(nil, Privileges, statefulSet, inContainer("securityContext: {runAsNonRoot: false}")),
	Entry(nil, Privileges, statefulSet, inPod("securityContext: {seccompProfile: {type: Unconfined}}")),
	Entry(nil, Privileges, statefulSet, inPod("initContainers: [{name: tune, command: [sh]}]")),
	Entry(nil, Privileges, statefulSet, "[{op: copy, from: "+pod+"/initContainers/0, path: "+pod+"/containers/-}]"),
	Entry(nil, Privileges, statefulSet, inPod("shareProcessNamespace: true")),
	Entry(nil, Privileges, statefulSet, inPod("runtimeClassName: other")),
	Entry(nil, Privileges, deployment, inContainer("securityContext: {runAsUser: null}")),
	Entry(nil, Privileges, deployment, inContainer("securityContext: {readOnlyRootFilesystem: false}")),
	Entry(nil, Privileges, deployment, inPod("initContainers: [{name: chown, command: [sh]}]")),
	Entry(nil, ExternalAddresses, nodePort, "spec: {ports: [{port: 22}]}"),
	Entry(nil, Volumes, statefulSet, "spec: {volumeClaimTemplates: null}"),
	Entry(nil, Volumes, statefulSet, inContainer("volumeMounts: [{name: settings, mountPath: /data}]")),
	Entry(nil, Volumes, statefulSet, inContainer("volumeMounts: null")),
	Entry(nil, Privileges, widget, "spec: {pod: {containers: [{name: a, securityContext: {privileged: true}}]}}"),
	Entry(nil, Privileges, ingress, "metadata: {annotations: {nginx.ingress.kubernetes.io/server-snippet: a}}"),
	Entry(nil, ExternalAddresses, service, "spec: {externalIPs: [192.0.2.1]}"),
	Entry(nil, ExternalAddresses, service, "spec: {type: LoadBalancer}"),
	Entry(nil, ExternalAddresses, ingress, "spec: {rules: [{host: other}]}"),
	Entry(nil, Secrets, statefulSet, inContainer("envFrom: [{secretRef: {name: other}}]")),
	Entry(nil, Secrets, statefulSet, inContainer("env: [{name: TOKEN, valueFrom: {secretKeyRef: {key: other}}}]")),
	Entry(nil, Secrets, statefulSet, inPod("volumes: [{name: s, secret: {secretName: shared}}]")),
	Entry(nil, Secrets, statefulSet, inPod("volumes: [{name: s, projected: {sources: [{secret: {name: other}}]}}]")),
	Entry(nil, Volumes, statefulSet, inPod("volumes: [{name: v, persistentVolumeClaim: {claimName: other}}]")),
	Entry(nil, Volumes, statefulSet, inPod("volumes: [{name: v, nfs: {server: a, path: /}}]")),
	Entry(nil, Volumes, statefulSet, "[{op: add, path: /spec/volumeClaimTemplates/0/spec/dataSource, value: {name: other}}]"),
	Entry(nil, Volumes, statefulSet, "[{op: replace, path: /spec/volumeClaimTemplates/0/metadata/name, value: other}]"),
	Entry(nil, Volumes, statefulSet, "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}"),
)

var _ = DescribeTable("A patch needs no allowance", func(child, text string) {
	Expect(faultOf(child, 0, text)).To(Succeed())
},
	EntryDescription("%[2]s"),
	Entry(nil, statefulSet, "spec: {template: {metadata: {labels: {team: a, hostPath: a, secret: a}}}}"),
	Entry(nil, statefulSet, inPod("imagePullSecrets: [{name: registry}], nodeSelector: {disk: ssd}, tolerations: [{key: a}]")),
	Entry(nil, statefulSet, inPod("containers: [{name: logs, image: logs, envFrom: [{secretRef: {name: db}}]}]")),
	Entry(nil, statefulSet, inPod("initContainers: [{name: tune, resources: {limits: {cpu: 1}}}]")),
	Entry(nil, statefulSet, inPod("initContainers: [{name: tune, $patch: delete}]")),
	Entry(nil, statefulSet, inPod("automountServiceAccountToken: false, hostNetwork: false, securityContext: {runAsUser: 1000}")),
	Entry(nil, statefulSet, inContainer("env: [{name: AGAIN, valueFrom: {secretKeyRef: {name: shared, key: token}}}]")),
	Entry(nil, statefulSet, "[{op: add, path: "+pod+"/initContainers/0, value: {name: first, image: first}}]"),
	Entry(nil, deployment, inContainer("securityContext: {runAsUser: 1000, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}")),
	Entry(nil, ingress, "metadata: {annotations: {nginx.ingress.kubernetes.io/proxy-body-size: 8m}}"),
	Entry(nil, secret, "stringData: {user: other, privileged: 'true'}"),
)

var _ = It("A JSON patch cannot read a Secret", func() {
	for _, text := range []string{"[{op: copy, from: /stringData, path: /metadata/annotations}]", "[{op: test, path: /stringData/user, value: admin}]"} {
		Expect(faultOf(secret, everything, text)).To(MatchError(ContainSubstring("would read the Secret")))
	}
})

var _ = It("Two patches cannot do together what neither may", func() {
	_, err := patch(childOf(deployment), 0, inContainer("$patch: delete"), inContainer("image: db"))
	Expect(err).To(MatchError(HavePrefix("patches[1] is not allowed")))
})

var _ = It("A common label reaches a Role, and a ClusterRole only if that is allowed", func() {
	c, labels := childOf(role), map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}
	Expect(New(labels, nil, nil, 0).Apply(c)).NotTo(Equal(c.Content))
	c.Requires = OtherNamespaces
	Expect(New(labels, nil, nil, OtherNamespaces).Apply(c)).To(Equal(c.Content))
})
