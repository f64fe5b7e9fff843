// Package chart finds out how a Helm chart's objects depend on its values, by rendering it and comparing.
//
// It gives each key a marked value and sees where the marks land (marks.go, abstract.go). It then merges
// renderings with different switches into one model, with a condition wherever they differ (merge.go).
// Helm is the oracle: a key with which the model does not give what Helm does is left out (check.go).
package chart
