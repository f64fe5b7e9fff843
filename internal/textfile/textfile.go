package textfile

import (
	"fmt"
	"strings"

	"github.com/spf13/afero"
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

// Edit passes the text, as Read returns it, through change. It writes only if the text changes.
func Edit(fs afero.Fs, path string, change func(text string) (string, error)) error {
	data, err := afero.ReadFile(fs, path)
	if err != nil {
		return err
	}
	raw := string(data)
	text, err := change(normalize(raw))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if text == normalize(raw) {
		return nil
	}
	if 2*strings.Count(raw, "\r\n") > strings.Count(raw, "\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(raw, byteOrderMark) {
		text = byteOrderMark + text
	}
	return afero.WriteFile(fs, path, []byte(text), 0o644) // a file that exists keeps its mode
}
