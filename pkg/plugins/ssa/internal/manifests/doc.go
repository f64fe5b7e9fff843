// Package manifests turns YAML that people run into the children of a parent: it reads the objects, cleans them,
// makes their names follow the parent, and finds what they need of the spec and of the operator's role.
package manifests
