package e2e

import (
	"fmt"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/packages"
)

// exportedAPI has a line for each exported name. Parameters' names are left out, as callers do not see them.
func exportedAPI() (lines []string) {
	config := &packages.Config{Dir: repository.Dir, Mode: packages.NeedName | packages.NeedTypes}
	for _, pkg := range must(packages.Load(config, ".", "./pkg/...")) {
		Expect(pkg.Errors).To(BeEmpty())
		if strings.Contains(pkg.PkgPath, "/internal/") {
			continue
		}
		add := func(name string, obj types.Object) {
			text := types.TypeString(obj.Type(), (*types.Package).Name)
			if constant, ok := obj.(*types.Const); ok {
				text += " = " + constant.Val().ExactString()
			} else if signature, ok := obj.Type().(*types.Signature); ok {
				text = types.TypeString(types.NewSignatureType(nil, nil, nil,
					unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic()), (*types.Package).Name)
			}
			if obj.Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s %s", pkg.Name, name, text))
			}
		}
		for _, name := range pkg.Types.Scope().Names() {
			obj := pkg.Types.Scope().Lookup(name)
			add(name, obj)
			if _, isType := obj.(*types.TypeName); !isType || !obj.Exported() {
				continue
			}
			for method := range types.NewMethodSet(types.NewPointer(obj.Type())).Methods() {
				add(name+"."+method.Obj().Name(), method.Obj())
			}
			if fields, ok := obj.Type().Underlying().(*types.Struct); ok {
				for field := range fields.Fields() {
					add(name+"."+field.Name(), field)
				}
			}
		}
	}
	return lines
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(0, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}

var _ = Describe("What was released", func() {
	It("is all still exported, and all that is exported is listed", func() {
		released := strings.Split(strings.TrimSpace(repository.read("testdata/releases/api.txt")), "\n")
		exported := exportedAPI()
		without := func(all, others []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(others, line) }), "\n")
		}
		Expect(without(released, exported)).To(BeEmpty(), "removing or changing these breaks callers")
		if added := without(exported, released); added != "" {
			Fail("if these are to be supported for good, add them to testdata/releases/api.txt:\n" + added)
		}
	})

	It("is carried forward by edit --ssa", func() {
		archives := must(filepath.Glob(repository.Path("testdata/releases/*.tar.gz")))
		Expect(archives).NotTo(BeEmpty())
		for _, archive := range archives {
			f := emptyFolder()
			f.run("tar -xzf", archive)
			before := f.files()
			f.run(editSSA)
			Expect(f.read("internal/apply/writer.go")).To(Equal(golden.read("internal/apply/writer.go")))
			Expect(differences(before, f.files())).NotTo(ContainElement(Or(HavePrefix("internal/controller"), Equal("PROJECT"))))
			f.run("make test")
		}
	})
})
