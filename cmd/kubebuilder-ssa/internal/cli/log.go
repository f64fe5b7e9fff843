package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
)

// lineHandler prints kubebuilder's progress, one plain line to a record. Its own handler is not exported.
type lineHandler struct{ out io.Writer }

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h lineHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Level.String() + " " + record.Message
	record.Attrs(func(attr slog.Attr) bool {
		line += " " + attr.String()
		return true
	})
	_, err := fmt.Fprintln(h.out, line)
	return err
}

func (h lineHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h lineHandler) WithGroup(string) slog.Handler { return h }
