package e2e

import (
	"fmt"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"time"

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

// twoCopies has each of two copies of apply count one failure, which takes no request.
const twoCopies = `package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"example.com/demo/internal/apply"
	imported "example.com/demo/internal/imported"
)

func main() {
	c, _ := client.New(&rest.Config{Host: "127.0.0.1"}, client.Options{})
	new(apply.Applier).For(c, &corev1.Pod{}, "one").Apply(context.Background(), nil)
	new(imported.Applier).For(c, &corev1.Pod{}, "two").Apply(context.Background(), nil)
	families, _ := metrics.Registry.Gather()
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "ssa_") {
			fmt.Println(family.GetName(), family.Metric[0].Counter.GetValue())
		}
	}
}
`

var _ = Describe("What was released", func() {
	It("is all still exported, and all that is exported is listed", func() {
		released := strings.Split(strings.TrimSpace(repository.read("testdata/releases/api.txt")), "\n")
		released = append(released, strings.Split(strings.TrimSpace(repository.read("testdata/api-added.txt")), "\n")...)
		exported := exportedAPI()
		without := func(all, others []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(others, line) }), "\n")
		}
		Expect(without(released, exported)).To(BeEmpty(), "removing or changing these breaks callers")
		if added := without(exported, released); added != "" {
			Fail("if these are to be supported for good, add them to testdata/api-added.txt:\n" + added)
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

	It("left children in clusters to which the new copy writes nothing", func() {
		f := emptyFolder()
		f.run("tar -xzf", repository.Path("testdata/releases/second.tar.gz"))
		w := f.deploy()
		Expect(w.operator.Start()).To(Succeed())
		database := w.createFrom("config/samples/data_v1_database.yaml", "orders")
		Eventually(w.conditions(database)).Should(HavePrefix("Ready=False Progressing"))
		w.operator.Kill()

		f.run(editSSA)
		f.run("go build -o bin/manager cmd/main.go")
		w.operator.Reset()
		Expect(w.operator.Start()).To(Succeed())
		Eventually(w.operator.Requests).Should(ContainElement(HaveField("Watch", true)))
		Consistently(w.operator.Writes, 3*time.Second).Should(BeEmpty())
		w.patch(database, "spec: {image: newer}")
		Eventually(w.conditions(database)).Should(HavePrefix("Ready=False Progressing"), "it should be at work")

		By("sharing a program, and its metrics, with that release's copy")
		old := emptyFolder()
		old.run("tar -xzf", repository.Path("testdata/releases/second.tar.gz"))
		old.run("cp -R internal/apply", f.Path("internal/imported"))
		f.write("cmd/both/main.go", twoCopies)
		Expect(f.run("go run ./cmd/both")).To(Equal("ssa_applies_total 2\nssa_apply_failures_total 1\n"))
	})
})
