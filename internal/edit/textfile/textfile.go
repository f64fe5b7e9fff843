package textfile

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
)

const byteOrderMark = "\uFEFF"

// Read returns a file's text with LF line endings and no byte-order mark.
func Read(fs afero.Fs, path string) (string, error) {
	raw, err := afero.ReadFile(fs, path)
	return normalize(string(raw)), err
}

func normalize(raw string) string {
	return strings.ReplaceAll(strings.TrimPrefix(raw, byteOrderMark), "\r\n", "\n")
}

// Edit passes the text, as Read returns it, through change, and writes the lines that differ.
// Those end as most of the file's do. The others stay as they were.
func Edit(fs afero.Fs, path string, change func(text string) (string, error)) error {
	data, err := afero.ReadFile(fs, path)
	if err != nil {
		return err
	}
	raw := string(data)
	before := normalize(raw)
	after, err := change(before)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if after == before {
		return nil
	}
	ending := "\n"
	if 2*strings.Count(raw, "\r\n") > strings.Count(raw, "\n") {
		ending = "\r\n"
	}
	body, hasMark := strings.CutPrefix(raw, byteOrderMark)
	stored, wanted := slices.Collect(strings.Lines(body)), slices.Collect(strings.Lines(after))
	var edited strings.Builder
	if hasMark {
		edited.WriteString(byteOrderMark)
	}
	for _, op := range difflib.NewMatcherWithJunk(slices.Collect(strings.Lines(before)), wanted, false, nil).GetOpCodes() {
		if op.Tag == 'e' {
			edited.WriteString(strings.Join(stored[op.I1:op.I2], ""))
		} else {
			edited.WriteString(strings.ReplaceAll(strings.Join(wanted[op.J1:op.J2], ""), "\n", ending))
		}
	}
	return atomicfile.Write(fs, path, []byte(edited.String()), 0o644)
}

// EditIfPresent is Edit for a file that a project may lack.
func EditIfPresent(files afero.Fs, path string, change func(text string) string) error {
	err := Edit(files, path, func(text string) (string, error) { return change(text), nil })
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
