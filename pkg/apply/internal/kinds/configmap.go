package kinds

func init() {
	register("", "ConfigMap", Kind{Readiness: readyAtOnce})
}
