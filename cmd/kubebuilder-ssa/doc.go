// Command kubebuilder-ssa is kubebuilder with the Server-Side Apply plugin built in.
package main
