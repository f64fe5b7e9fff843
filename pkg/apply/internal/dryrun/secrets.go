package dryrun

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// minSecretLength is the length of the shortest value that is masked everywhere. Shorter values also appear by chance.
const minSecretLength = 6

// secretValues are the values of every Secret that the program has read or written.
type secretValues struct {
	mu       sync.Mutex
	numbers  map[string]int // by each form that a value may be copied in
	count    int
	replacer *strings.Replacer // nil if it is out of date
}

// learn takes a Secret, a list of them, or the event of a watch.
func (s *secretValues) learn(fields content.Value) {
	for _, item := range append(content.AsList(content.Field(fields, "items")), content.Field(fields, "object")) {
		if item != nil {
			s.learn(item)
		}
	}
	for _, field := range []string{"data", "stringData"} {
		for key, member := range content.AsMap(content.Field(fields, field)) {
			value, _ := member.(string)
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && field == "data" {
				value = string(decoded)
			}
			if key != "namespace" { // The token of a ServiceAccount has one.
				s.add(value)
			}
		}
	}
}

func (s *secretValues) add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < minSecretLength || s.numbers[trimmed] > 0 {
		return
	} else if s.numbers == nil {
		s.numbers = map[string]int{}
	}
	s.count, s.replacer = s.count+1, nil
	quoted, _ := json.Marshal(trimmed) // This cannot fail for a string.
	for _, form := range []string{
		trimmed, base64.StdEncoding.EncodeToString([]byte(value)), string(quoted[1 : len(quoted)-1]),
		url.QueryEscape(trimmed), url.PathEscape(trimmed), strings.TrimPrefix(url.UserPassword("", trimmed).String(), ":"),
	} {
		s.numbers[form] = s.count
	}
}

// Mask replaces each secret value in a text. Each has a number, so that a change from one to another still shows.
func (g *Guard) Mask(text string) string {
	s := &g.secrets
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replacer == nil {
		var pairs []string
		for _, form := range slices.SortedFunc(maps.Keys(s.numbers), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, form, fmt.Sprintf("(secret %d)", s.numbers[form]))
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer.Replace(text)
}

// learningBody passes on a stream of JSON documents, and learns from each before the client sees it.
type learningBody struct {
	io.Closer
	decoder *json.Decoder
	secrets *secretValues
	pending bytes.Buffer
}

func (b *learningBody) Read(into []byte) (int, error) {
	if b.pending.Len() == 0 {
		var raw json.RawMessage
		if err := b.decoder.Decode(&raw); err != nil {
			return 0, err
		}
		var fields content.Value
		_ = json.Unmarshal(raw, &fields) // It has just been decoded.
		b.secrets.learn(fields)
		b.pending.Write(append(raw, '\n'))
	}
	return b.pending.Read(into)
}
