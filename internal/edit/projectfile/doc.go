// Package projectfile edits PROJECT as text. kubebuilder's own saving loses its comments.
package projectfile
