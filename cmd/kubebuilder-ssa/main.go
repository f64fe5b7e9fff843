package main

import (
	"os"

	"github.com/kubebuilderssa/kubebuilder-ssa/cmd/kubebuilder-ssa/internal/cli"
)

func main() {
	os.Exit(cli.Run())
}
