// Package claims shows, on a real API server, what the manual and the rules of `check` say of it.
// It uses plain controller-runtime, and none of this project's packages.
package claims
