package applygen

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// Main runs the applygen command in the working directory, and returns its exit code:
// 0 on success, 1 on failure or if --verify finds stale files, and 2 for a wrong command line.
func Main(arguments []string, stderr io.Writer) int {
	flags := flag.NewFlagSet("applygen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	headerFile := flags.String("header", "", "start each generated file with the text of this `file`")
	year := flags.String("year", "", "the `year` to put for YEAR in the header")
	verify := flags.Bool("verify", false, "write nothing, and fail if the apply configurations are stale")
	if err := flags.Parse(arguments); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	} else if flags.NArg() > 0 {
		flags.Usage()
		return 2
	}
	if err := run(*headerFile, *year, *verify, stderr); err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		return 1
	}
	return 0
}

func run(headerFile, year string, verify bool, stderr io.Writer) error {
	var header []byte
	if headerFile != "" {
		var err error
		if header, err = os.ReadFile(headerFile); err != nil {
			return err
		}
	}
	changes, err := Generate(".", os.DirFS("."), strings.ReplaceAll(string(header), " YEAR", " "+year))
	if err != nil {
		return err
	}
	for _, note := range changes.Notes {
		_, _ = fmt.Fprintln(stderr, note)
	}
	if !verify {
		return changes.commit()
	}
	if stale := append(slices.Sorted(maps.Keys(changes.Write)), changes.Remove...); len(stale) > 0 {
		return fmt.Errorf("stale apply configurations; run `make generate`:\n\t%s", strings.Join(stale, "\n\t"))
	}
	return nil
}
