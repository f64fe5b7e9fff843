package kinds

func init() {
	register("", "Service", Kind{Obstacles: portObstacles, Readiness: readyAtOnce})
}
