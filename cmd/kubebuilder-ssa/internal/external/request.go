package external

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/kubebuilder/v4/pkg/plugin/external"
)

// readRequest leaves out the universe, which is every file of the project, bin/ included. The files are
// on the disk anyway, and encoding/json holds each string in memory, so it is dropped before decoding.
func readRequest(in io.Reader) (*external.PluginRequest, error) {
	var (
		kept                       []byte
		depth                      int
		inString, escaped, dropped bool
	)
	for reader := bufio.NewReaderSize(in, 1<<16); ; {
		c, err := reader.ReadByte()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch {
		case escaped:
			escaped = false
		case inString:
			escaped, inString = c == '\\', c != '"'
		case c == '"':
			inString = true
		case c == '{':
			if depth++; depth == 2 && bytes.HasSuffix(bytes.TrimRight(kept, ": \t\r\n"), []byte(`"universe"`)) {
				kept, dropped = append(kept, c), true
			}
		case c == '}':
			depth--
			dropped = dropped && depth > 1
		}
		if !dropped {
			kept = append(kept, c)
		}
	}
	request := &external.PluginRequest{}
	if err := json.Unmarshal(kept, request); err != nil {
		return nil, fmt.Errorf("the input is not a request of kubebuilder's: %w", err)
	}
	return request, nil
}
