// Package emit writes manifests as Go: for each object, a function that builds its apply configuration.
package emit
