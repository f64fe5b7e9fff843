package ac

import metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

type DockApplyConfiguration struct {
	*metav1ac.ObjectMetaApplyConfiguration `json:"metadata,omitempty"`
	Spec                                   *DockSpecApplyConfiguration `json:"spec,omitempty"`
}

type DockSpecApplyConfiguration struct {
	Same    *int32 `json:"same,omitempty"`
	Retyped *int32 `json:"retyped,omitempty"`
	Removed *bool  `json:"removed,omitempty"`
}

func Dock() *DockApplyConfiguration {
	metav1ac.TypeMeta().WithAPIVersion("example.com/v1")
	return &DockApplyConfiguration{}
}
