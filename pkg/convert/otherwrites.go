package convert

import "github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"

// otherWrites lists the writes that no rewrite is for.
func otherWrites(p pass) {
	for _, call := range p.Calls {
		switch {
		case !call.Is(goanalysis.ClientPackage, "Update", "Patch") || len(call.Args) < 2:
		case call.IsOnSubresource():
			p.leave(call.Fun, call.Args[1], "it writes a status or another subresource")
		default:
			p.leave(call.Fun, call.Args[1], "a patch already leaves others' fields alone")
		}
	}
}
