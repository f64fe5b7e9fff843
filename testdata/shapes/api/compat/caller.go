// Package compat is written against controller-gen's output.
package compat

import (
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	v1 "example.com/shapes/api/compat/v1"
	"example.com/shapes/api/compat/v1/applyconfiguration"
	ac "example.com/shapes/api/compat/v1/applyconfiguration/compat/v1"
)

var (
	_ = ac.Fleet("name").WithLabels(nil).
		WithStatus(ac.FleetStatus().WithConditions(metav1ac.Condition())).
		WithSpec(ac.FleetSpec().WithPaused(true).WithShips(ac.Ship()).WithReserve(ac.Ship()).
			WithByPort(map[string]ac.ShipApplyConfiguration{}).WithFlag("red").WithFlags(v1.Flags{}).
			WithNotes(map[string]*string{}).WithKey(1, 2).WithSelector(metav1ac.LabelSelector()).WithMarker(v1.Marker{}))
	_ = ac.FleetSpecApplyConfiguration{CommonApplyConfiguration: *ac.Common()}

	_ = []func(*v1.Fleet, string) (*ac.FleetApplyConfiguration, error){ac.ExtractFleet, ac.ExtractFleetStatus, ac.ExtractFleetScale}
	_ = ac.ExtractFleetFrom
	_ = applyconfiguration.ForKind(v1.SchemeGroupVersion.WithKind("Fleet"))
	_ = applyconfiguration.NewTypeConverter
)
