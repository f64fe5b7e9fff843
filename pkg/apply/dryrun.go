package apply

import "sigs.k8s.io/controller-runtime/pkg/client"

// dryRunProbe is an option that sets nothing. It keeps sight of the options that a request is made with,
// since a client that adds DryRunAll to them cannot be told from another by its type.
type dryRunProbe struct{ dryRun *[]string }

func (p *dryRunProbe) wasDryRun() bool { return p.dryRun != nil && len(*p.dryRun) > 0 }

func (p *dryRunProbe) ApplyToApply(o *client.ApplyOptions)   { p.dryRun = &o.DryRun }
func (p *dryRunProbe) ApplyToPatch(o *client.PatchOptions)   { p.dryRun = &o.DryRun }
func (p *dryRunProbe) ApplyToDelete(o *client.DeleteOptions) { p.dryRun = &o.DryRun }

func (p *dryRunProbe) ApplyToSubResourceApply(o *client.SubResourceApplyOptions) {
	p.dryRun = &o.DryRun
}
func (p *dryRunProbe) ApplyToSubResourcePatch(o *client.SubResourcePatchOptions) {
	p.dryRun = &o.DryRun
}
