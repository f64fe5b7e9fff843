package applygen

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/code-generator/cmd/applyconfiguration-gen/args"
	"k8s.io/code-generator/cmd/applyconfiguration-gen/generators"
	"k8s.io/gengo/v2/generator"
	gengo "k8s.io/gengo/v2/types"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// output collects the generated files, by absolute path.
type output struct {
	header string
	mu     sync.Mutex
	files  map[string][]byte
}

// emit generates one output folder.
func (o *output) emit(models []*model) error {
	arguments := args.New()
	arguments.OutputDir, arguments.OutputPkg = models[0].api.outputDir, models[0].api.outputPkg
	context := &generator.Context{Universe: gengo.Universe{}, Namers: generators.NameSystems()}
	context.Namers["private"] = parameterNamer{}

	schemas := map[string]*spec.Schema{}
	for _, m := range models {
		context.Universe[m.pkg.Path] = m.pkg
		context.Inputs = append(context.Inputs, m.pkg.Path)
		context.Order = slices.AppendSeq(context.Order, maps.Values(m.pkg.Types))
		maps.Copy(arguments.ExternalApplyConfigurations, m.acs)
		maps.Copy(schemas, m.schemas)

		// ForKind would otherwise need the API package to have a variable of this name.
		context.Universe.Package(m.api.PkgPath).Variables = map[string]*gengo.Type{
			"SchemeGroupVersion": gengo.Ref("k8s.io/apimachinery/pkg/runtime/schema",
				fmt.Sprintf("GroupVersion{Group: %q, Version: %q}", m.api.group, m.api.version)),
		}
	}
	mergeSchema, err := schemaYAML(schemas)
	if err != nil {
		return fmt.Errorf("%s: %w", models[0].api.Dir, err)
	}

	if arguments.OpenAPISchemaFilePath, err = writeKindList(models); err != nil {
		return err
	}
	targets := generators.GetTargets(context, arguments)
	if err := os.Remove(arguments.OpenAPISchemaFilePath); err != nil {
		return err
	}
	for _, target := range targets {
		for _, gen := range target.Generators(context) {
			src, err := o.run(*context, target.Name(), gen)
			if err != nil {
				return err
			}
			if target.Dir() == filepath.Join(arguments.OutputDir, "internal") {
				src = withSchema(src, mergeSchema)
			}
			// A name that ends in _test or _linux would leave the file out of the build.
			file := filepath.Join(target.Dir(), strings.ReplaceAll(gen.Filename(), "_", "-"))
			if src, err = format.Source(src); err != nil {
				return fmt.Errorf("%s: the generated code is not valid Go: %w", file, err)
			}
			o.mu.Lock()
			o.files[file] = src
			o.mu.Unlock()
		}
	}
	return nil
}

// run returns one file. gengo's own runner writes straight to disk, and starts gofmt for each file.
func (o *output) run(context generator.Context, pkgName string, gen generator.Generator) ([]byte, error) {
	context.Namers = maps.Clone(context.Namers)
	maps.Copy(context.Namers, gen.Namers(&context))
	t := context.Order[slices.IndexFunc(context.Order, func(t *gengo.Type) bool { return gen.Filter(&context, t) })]
	if t.SecondClosestCommentLines != nil { // for a kind, the library uses a global that is not safe to share
		o.mu.Lock()
		defer o.mu.Unlock()
	}
	var body, src bytes.Buffer
	if err := gen.GenerateType(&context, t, &body); err != nil {
		return nil, err
	}
	fmt.Fprintf(&src, "%s\n\n%s\n\npackage %s\n\n", o.header, signature, pkgName)
	if imports := gen.Imports(&context); len(imports) > 0 {
		fmt.Fprintf(&src, "import (\n%s\n)\n\n", strings.Join(imports, "\n"))
	}
	// apimachinery before v0.37 takes an embedded struct with an empty tag for a named field.
	src.Write(bytes.ReplaceAll(body.Bytes(), []byte("`json:\"\"`"), []byte("`json:\",inline\"`")))
	return src.Bytes(), nil
}

// writeKindList gives the library an OpenAPI document with nothing but the kinds' names, which is all
// that it needs to write Extract functions. Its own reading of a full one is slow, and loses markers.
func writeKindList(models []*model) (string, error) {
	document := spec.SwaggerProps{
		Swagger:     "2.0",
		Info:        &spec.Info{InfoProps: spec.InfoProps{Title: "kinds", Version: "1"}},
		Paths:       &spec.Paths{},
		Definitions: spec.Definitions{},
	}
	for _, m := range models {
		for _, kind := range m.api.kinds {
			document.Definitions[modelName(m.api.PkgPath, kind.Type.Name())] = *new(spec.Schema).Typed(object, "")
		}
	}
	file, err := os.CreateTemp("", "applygen-*.json")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(json.NewEncoder(file).Encode(document), file.Close())
}

// withSchema replaces the literal that ends the library's internal.go.
func withSchema(src, schema []byte) []byte {
	start := bytes.LastIndex(src, []byte("YAMLObject(`"))
	quoted := bytes.ReplaceAll(schema, []byte("`"), []byte("` + \"`\" + `"))
	return fmt.Appendf(src[:start], "YAMLObject(`%s`)\n", quoted)
}

// parameterNamer names the parameter of Extract functions. The library would name it after the
// kind, and so make a keyword of Type or hide a package with Internal.
type parameterNamer struct{}

func (parameterNamer) Name(*gengo.Type) string { return object }
