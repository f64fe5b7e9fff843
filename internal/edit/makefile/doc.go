// Package makefile adds the applyconfigurations target to a project's Makefile.
//
// It appends a target and makes that a prerequisite of others, so it has no recipe to match.
package makefile
