package kinds

func init() {
	register("", "Namespace", Kind{HoldsData: true})
	register("", "PersistentVolume", Kind{HoldsData: true})
	register("apiextensions.k8s.io", "CustomResourceDefinition", Kind{HoldsData: true})
}
