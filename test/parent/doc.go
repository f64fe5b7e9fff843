// Package parent is a small custom resource for the tests and benchmarks of pkg/apply.
package parent
