// Package overlay holds changes to the working directory in memory, to be shown, sent or made.
package overlay
