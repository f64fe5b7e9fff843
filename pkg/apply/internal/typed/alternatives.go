package typed

import (
	"slices"
	"strings"
)

// IsAlternative reports whether a member is among those of which a field may have only one. An item goes by the name of its list.
// It goes by names, so that it also holds for a pod template within a custom kind.
func IsAlternative(field, member string) bool {
	switch {
	case strings.HasSuffix(field, "Probe") || field == "postStart" || field == "preStop":
		return slices.Contains([]string{"exec", "grpc", "httpGet", "sleep", "tcpSocket"}, member)
	case field == "volumes":
		return member != "name"
	case field == "env":
		return member == "value" || member == "valueFrom"
	case field == "spec":
		return member == "minAvailable" || member == "maxUnavailable"
	}
	return field == "valueFrom"
}
