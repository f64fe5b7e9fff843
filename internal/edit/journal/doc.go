// Package journal makes a command's changes to a folder reversible, whoever makes them.
//
// kubebuilder, the go command and make all write past any file system that could be handed to them.
// So the journal is a copy, taken before the first write.
package journal
