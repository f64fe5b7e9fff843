package check

import (
	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/analysis"
)

// Severity says how sure the harm is.
type Severity string

const (
	// Error is for what the API server refuses, or what loses fields each time.
	Error Severity = "error"
	// Warning is for what does harm under some circumstances, such as a second writer.
	Warning Severity = "warning"
)

// Rule is one kind of fault.
type Rule struct {
	Name     string
	Severity Severity
	Summary  string

	// A rule sets the hooks for what it reads.
	apis      func(*reporter, []*apiVersion)
	object    func(*reporter, *object)
	mapping   func(*reporter, *yaml.Node)
	keyedList func(*reporter, keyedList)
	goCode    func(*goPass)
	goMod     func(*reporter, *modfile.File)
}

var rules = []*Rule{
	listTypeMissing, listKeyOptional, conditionsNotKeyed, metadataPruned, undecodableValue, listTypeDiffers, crdTooLarge, staleConfiguration,
	duplicateKey, portProtocol, stringData, managedFields, aggregatedRules,
	applyPatch, noFieldOwner, appliedTwice, reusedConfiguration, updateAndApply, mapOrder, strippedCache, missingRBAC,
	unconvertedWrite, runtimeVersion,
}

// Rules lists every rule.
func Rules() []Rule {
	all := make([]Rule, len(rules))
	for i, rule := range rules {
		all[i] = *rule
	}
	return all
}

// Analyzers returns the rules that read Go code, for other drivers such as go vet or golangci-lint.
func Analyzers() []*analysis.Analyzer {
	var analyzers []*analysis.Analyzer
	for _, rule := range rules {
		if rule.goCode != nil {
			analyzers = append(analyzers, rule.analyzer())
		}
	}
	return analyzers
}
