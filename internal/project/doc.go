// Package project is the one model of a user's project: its modules, its kinds and its controllers.
// It reads them from the source, since PROJECT may be stale, another tool's, or absent.
package project
