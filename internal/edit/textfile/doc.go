// Package textfile edits a user's file, and keeps its line endings, byte-order mark and mode.
package textfile
