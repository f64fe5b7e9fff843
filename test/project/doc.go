// Package project drives the built command, and runs what it scaffolds, for tests, benchmarks and the demo.
package project
