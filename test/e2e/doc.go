// Package e2e drives the built command as a user would, and runs what it scaffolds.
package e2e
