// Package layers tests that the repository's code depends one way.
package layers
