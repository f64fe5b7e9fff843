package textfile

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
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
	edits := udiff.Lines(before, after)
	for i, edit := range edits {
		edits[i] = udiff.Edit{
			Start: rawOffset(raw, edit.Start), End: rawOffset(raw, edit.End), New: strings.ReplaceAll(edit.New, "\n", ending),
		}
	}
	edited, err := udiff.Apply(raw, edits)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.Write(fs, path, []byte(edited), 0o644)
}

// rawOffset returns where an offset of the normalized text lies in the file.
func rawOffset(raw string, offset int) int {
	at := len(raw) - len(strings.TrimPrefix(raw, byteOrderMark))
	for range offset {
		if strings.HasPrefix(raw[at:], "\r\n") {
			at++
		}
		at++
	}
	return at
}
