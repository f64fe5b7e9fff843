// Package scaffolds writes what the plugin adds to a project.
package scaffolds
