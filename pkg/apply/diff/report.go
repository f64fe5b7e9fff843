package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// The exit codes are those of kubectl diff.
const (
	exitUnchanged = iota
	exitChanged
	exitError
)

// action is what would happen to an object.
type action string

const (
	created   action = "create"
	changed   action = "change"
	adopted   action = "adopt"
	replaced  action = "replace"
	deleted   action = "delete"
	requested action = "request" // of a subresource, such as an eviction
	waiting   action = "wait"
	refused   action = "refuse"
	skipped   action = "skip"
)

// report is the outcome, in the form of the JSON output.
type report struct {
	// Parents are those with a change or an error.
	Parents []parentReport `json:"parents"`
	// Error is what ended the diff early.
	Error   string `json:"error,omitempty"`
	Summary struct {
		Parents   int            `json:"parents"`
		Actions   map[action]int `json:"actions"`
		RollsPods int            `json:"rollsPods"`
		Errors    int            `json:"errors"`
		// FailingAlready counts the parents whose errors are all in their conditions, and so are not the new code's.
		FailingAlready int `json:"failingAlready,omitempty"`
	} `json:"summary"`
}

type parentReport struct {
	Controller       string         `json:"controller,omitempty"`
	Kind             string         `json:"kind,omitempty"`
	Namespace        string         `json:"namespace,omitempty"`
	Name             string         `json:"name,omitempty"`
	Objects          []objectReport `json:"objects,omitempty"`
	Error            string         `json:"error,omitempty"`
	IsFailingAlready bool           `json:"failingAlready,omitempty"`
}

type objectReport struct {
	APIVersion  string         `json:"apiVersion"`
	Kind        string         `json:"kind"`
	Namespace   string         `json:"namespace,omitempty"`
	Name        string         `json:"name"`
	Subresource string         `json:"subresource,omitempty"`
	Action      action         `json:"action"`
	RollsPods   bool           `json:"rollsPods,omitempty"`
	Replicas    *replicaChange `json:"replicas,omitempty"`
	Taken       []takenFields  `json:"taken,omitempty"`
	Message     string         `json:"message,omitempty"`
	Diff        string         `json:"diff,omitempty"`

	isStale bool
}

type replicaChange struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

type takenFields struct {
	Manager string   `json:"manager"`
	Fields  []string `json:"fields"`
}

func (o objectReport) path() string { return path.Join(o.Kind, o.Namespace, o.Name, o.Subresource) }

func (p parentReport) isStale() bool {
	return slices.ContainsFunc(p.Objects, func(o objectReport) bool { return o.isStale })
}

func (r *report) add(parent parentReport) {
	if r.Parents == nil {
		r.Parents, r.Summary.Actions = []parentReport{}, map[action]int{}
	}
	if parent.Objects != nil || parent.Error != "" {
		r.Parents = append(r.Parents, parent)
	}
	for _, o := range parent.Objects {
		if r.Summary.Actions[o.Action]++; o.RollsPods {
			r.Summary.RollsPods++
		}
	}
	if parent.IsFailingAlready {
		r.Summary.FailingAlready++
	} else if parent.failures() != nil {
		r.Summary.Errors++
	}
}

// failures returns each line of the parent's error, and each refusal.
func (p parentReport) failures() (messages []string) {
	for _, o := range p.Objects {
		if o.Action == refused {
			messages = append(messages, o.Message)
		}
	}
	if p.Error != "" {
		messages = append(messages, strings.Split(p.Error, "\n")...)
	}
	return messages
}

func (r report) exitCode() int {
	if r.Summary.Errors > 0 {
		return exitError
	}
	for a := range r.Summary.Actions {
		if a != skipped && a != refused {
			return exitChanged
		}
	}
	return exitUnchanged
}

func (r report) print(out io.Writer, format string) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	var text strings.Builder
	for _, parent := range r.Parents {
		text.WriteString(parent.String() + "\n")
	}
	if r.Error != "" {
		text.WriteString("Error: the diff ended early: " + r.Error + "\n")
	}
	_, err := fmt.Fprintln(out, text.String()+r.count())
	return err
}

func (p parentReport) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "== %s\n", strings.TrimSpace(cmp.Or(p.Kind, p.Controller, "At start-up")+" "+path.Join(p.Namespace, p.Name)))
	isErrorShown := false
	for _, o := range p.Objects {
		fmt.Fprintf(&text, "%s %s %s", o.Action, o.Kind, path.Join(o.Namespace, o.Name, o.Subresource))
		if o.RollsPods {
			text.WriteString(", which rolls its pods")
		}
		if o.Replicas != nil {
			fmt.Fprintf(&text, ", which scales it from %d to %d", o.Replicas.From, o.Replicas.To)
		}
		if o.Message != "" {
			text.WriteString(": " + o.Message)
			isErrorShown = isErrorShown || strings.HasSuffix(p.Error, o.Message) && !strings.Contains(p.Error, "\n")
		}
		for _, t := range o.Taken {
			fmt.Fprintf(&text, "\n  takes from %s: %s", t.Manager, strings.Join(t.Fields, ", "))
		}
		text.WriteString("\n" + o.Diff)
	}
	if p.Error != "" && !isErrorShown {
		text.WriteString("Error: " + p.Error + "\n")
	}
	if p.IsFailingAlready {
		text.WriteString("Its status reports this already, so the new code is not the cause.\n")
	}
	return text.String()
}

func (r report) count() string {
	var parts []string
	note := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", what))
		}
	}
	for _, a := range []action{created, changed, adopted, replaced, deleted, requested} {
		note(r.Summary.Actions[a], "to "+string(a))
	}
	note(r.Summary.RollsPods, "rolling pods")
	note(r.Summary.Actions[waiting], "waiting")
	note(r.Summary.Actions[skipped], "skipped")
	note(r.Summary.Actions[refused], "refused")
	line := fmt.Sprintf("Parents: %d. Objects: %s. Errors: %d.", r.Summary.Parents, cmp.Or(strings.Join(parts, ", "), "no changes"), r.Summary.Errors)
	if r.Summary.FailingAlready > 0 {
		line += fmt.Sprintf(" Failing already: %d.", r.Summary.FailingAlready)
	}
	return line
}
