// Package kinds resolves the names that users give to kinds: to those of the project, and to the built-in ones.
// Those come from the project's own copy of client-go, so that what is found is what the project can compile against.
package kinds
