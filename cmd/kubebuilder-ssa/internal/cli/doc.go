// Package cli assembles the kubebuilder-ssa command: all of kubebuilder, with our plugin in its go/v4 bundle.
package cli
