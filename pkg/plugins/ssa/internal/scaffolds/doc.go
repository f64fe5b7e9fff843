// Package scaffolds renders controllers, builders and tests from templates, and wires new children into a controller.
package scaffolds
