apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: [10.0.2.15]
clusterDomain: cluster.local
# Nothing outside the guest could reach it.
enableServer: false
# The guest has no systemd.
cgroupDriver: cgroupfs
# Under emulation everything is slow, and measuring disks would take most of the processor.
runtimeRequestTimeout: 5m
localStorageCapacityIsolation: false
evictionHard: {memory.available: 20Mi}
# A short back-off shows many rounds of a crash loop in little time.
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 10s}
