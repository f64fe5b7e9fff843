// Package kinds finds kinds: those that the project declares, from its source, and the built-in ones, from
// the project's own copy of client-go, so that what it finds is what the project can compile against.
package kinds
