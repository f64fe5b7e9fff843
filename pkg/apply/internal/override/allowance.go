package override

import "strings"

// Allowance has the values of apply.Allowance, which documents them.
type Allowance uint16

// The allowances.
const (
	RBAC Allowance = 1 << iota
	Policies
	OtherNamespaces
	FieldsOnly
	ServiceAccounts
	HostAccess
	Privileges
	ExternalAddresses
	Secrets
	Volumes

	// never is what no author can allow.
	never Allowance = 1 << 15
)

var allowanceNames = []string{
	"AllowRBAC", "AllowPolicies", "AllowOtherNamespaces", "AllowFieldsOnly", "AllowServiceAccounts",
	"AllowHostAccess", "AllowPrivileges", "AllowExternalAddresses", "AllowSecrets", "AllowVolumes",
}

// Has reports whether all that is required is allowed.
func (a Allowance) Has(required Allowance) bool { return required&never == 0 && a&required == required }

// explain ends a sentence about something that requires more than is allowed.
func (a Allowance) explain(required Allowance) string {
	if required&never != 0 {
		return "which is the operator's alone"
	}
	var missing []string
	for i, name := range allowanceNames {
		if required&^a&(1<<i) != 0 {
			missing = append(missing, name)
		}
	}
	return "which needs an operator that is built with " + strings.Join(missing, " and ")
}
