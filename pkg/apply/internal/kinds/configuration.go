package kinds

// These custom kinds have a status subresource, which their controllers do not fill by default.
func init() {
	for group, names := range map[string][]string{
		"monitoring.coreos.com": {"AlertmanagerConfig", "PodMonitor", "Probe", "PrometheusRule", "ScrapeConfig", "ServiceMonitor"},
		"networking.istio.io":   {"DestinationRule", "EnvoyFilter", "Gateway", "ServiceEntry", "Sidecar", "VirtualService"},
		"security.istio.io":     {"AuthorizationPolicy", "PeerAuthentication", "RequestAuthentication"},
	} {
		for _, name := range names {
			register(group, name, Kind{Readiness: readyAtOnce})
		}
	}
}
