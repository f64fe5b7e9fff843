// Package journal undoes what a command and its tools wrote, and nothing else: the user goes on working while it runs.
//
// The command writes through the journal, which is a file system. Tools such as go and make write past it,
// so the command names the files that each may write, and the journal compares those before and after.
package journal
