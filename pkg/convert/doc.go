// Package convert moves a project's writes to Server-Side Apply.
//
// Each rewrite is an analyzer. It reports a write with a suggested fix if it can take it, and else with the reason.
// [Run] makes the fixes, and what they need: imports, a field owner, and RBAC markers.
package convert
