// Package gosource edits a user's Go files. It finds each place in the syntax tree and splices text in,
// so that all else stays as it was, byte for byte.
package gosource
