// Package applygen generates apply configurations for the API types of a Go project.
//
// It works in five stages, one to a file. scan finds the packages that ask for apply configurations.
// load parses them once, with controller-tools. model restates their types in the few shapes that
// applyconfiguration-gen handles well. emit runs that generator in memory, and adds the merge schema
// that the Extract functions need. changes compares the outcome with the disk.
package applygen
