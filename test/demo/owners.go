package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// printOwners prints a row for each manager, with the parts of the spec that it has fields in.
func printOwners(obj client.Object) error {
	entries := obj.GetManagedFields()
	paths := make([][]string, len(entries))
	for i, entry := range entries {
		fields := &fieldpath.Set{}
		raw, err := entry.FieldsV1.MarshalJSON()
		if err := errors.Join(err, fields.FromJSON(bytes.NewReader(raw))); err != nil {
			return err
		}
		fields.Leaves().Iterate(func(path fieldpath.Path) {
			// A container is named whole, and anything else by its place in the spec.
			depth := slices.IndexFunc(path, func(element fieldpath.PathElement) bool { return element.Key != nil }) + 1
			if depth == 0 {
				depth = 2
			}
			if name := strings.TrimPrefix(path[:min(depth, len(path))].String(), ".spec.template.spec."); *path[0].FieldName == "spec" &&
				!slices.Contains(paths[i], name) {
				paths[i] = append(paths[i], name)
			}
		})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, err := fmt.Fprintln(table, "MANAGER\tBY\tHAS FIELDS IN")
	for i, entry := range entries {
		_, rowErr := fmt.Fprintf(table, "%s\t%s\t%s\n", entry.Manager, entry.Operation, strings.Join(paths[i], ", "))
		err = errors.Join(err, rowErr)
	}
	return errors.Join(err, table.Flush())
}
