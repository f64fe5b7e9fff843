// Package ssa is the kubebuilder plugin ssa/v1-alpha, which scaffolds operators that use Server-Side Apply.
//
// Put it after go/v4 in a chain or a bundle. It does nothing unless --ssa is given.
//
// It checks its input before any plugin writes. It cannot undo a later failure, such as one of
// `go mod tidy`: the kubebuilder-ssa command does that.
package ssa
