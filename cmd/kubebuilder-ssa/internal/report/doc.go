// Package report prints the outcome of a check.
package report
