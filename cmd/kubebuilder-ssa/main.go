// Command kubebuilder-ssa is kubebuilder with the Server-Side Apply plugin built in.
package main

import (
	"os"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/cli"
)

func main() {
	os.Exit(cli.Run())
}
