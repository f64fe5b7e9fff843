// Package external makes the plugin available to stock kubebuilder, which runs it as a separate program.
package external
