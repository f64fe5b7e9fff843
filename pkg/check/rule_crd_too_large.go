package check

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validation"
)

var crdTooLarge = &Rule{
	Name:     "crd-too-large",
	Severity: Warning,
	Summary:  "a CRD is too large for a client-side apply",
	object: func(report *reporter, obj *object) {
		if !obj.isCRD() || obj.isPatch {
			return
		}
		const limit = validation.TotalAnnotationSizeLimitB
		if size := jsonSize(obj.node); size > limit && !installsWithoutAnnotation(obj.file) {
			report.node(obj.node, fmt.Sprintf("this CRD is %d KiB as JSON, so a client-side `kubectl apply`, which copies it into an "+
				"annotation of at most %d KiB, is refused", size>>10, limit>>10), "install it with `kubectl apply --server-side`")
		}
	},
}

// jsonSize is the length of a node as compact JSON, which it takes far less time to count than to write.
func jsonSize(node *yaml.Node) int {
	node = resolved(node)
	if node.Kind != yaml.ScalarNode {
		size := 1 + max(len(node.Content), 1) // brackets, commas and colons
		for _, child := range node.Content {
			size += jsonSize(child)
		}
		return size
	}
	size := len(node.Value)
	if node.Tag == "!!str" {
		size += len(`""`)
	}
	for _, b := range []byte(node.Value) {
		switch b {
		case '"', '\\', '\n', '\r', '\t':
			size++
		case '<', '>', '&':
			size += len(`\u0000`) - 1
		}
	}
	return size
}

// withoutAnnotation matches the ways to install that make no copy of a CRD: a server-side apply, and create or replace of a file.
var withoutAnnotation = regexp.MustCompile(`--server-side|(?i:kubectl)\S* +(?:create|replace)\b[^\n|;&]* (?:-f|-k|--filename)\b`)

func installsWithoutAnnotation(file string) bool {
	for _, dir := range foldersAbove(realPath(file)) {
		if src, err := os.ReadFile(filepath.Join(dir, "Makefile")); err == nil && file != stdinName {
			return withoutAnnotation.Match(src)
		}
	}
	return false
}
