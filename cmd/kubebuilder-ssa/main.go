package main

import (
	"os"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/cli"
)

func main() {
	os.Exit(cli.Run())
}
