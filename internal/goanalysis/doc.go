// Package goanalysis loads a project's Go code, and recognises its calls of controller-runtime's client by type.
package goanalysis
