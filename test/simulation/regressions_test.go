package simulation

// regressions are histories that once broke an invariant.
var regressions = []string{
	"deploy drops-secret; wait; go-back",
	"edit db0 huge-number; restart; scale db1 3",
	"deploy renames-config+cannot-start",
	"deploy adds-label",
	"deploy crashes-late; wait; deploy changes-pods; refuse PATCH services 422; restore db0; restore db1; restore db2",
	"scale db0 1; wait; edit db0 storage; wait; recreate db0",
	"deploy adds-child; wait; go-back",
	"deploy fails; refuse PATCH configmaps 403; deploy renames-config",
	"deploy cannot-start; wait; edit db0 image; edit db1 image; scale db2 3; failover db1 1",
	"deploy cannot-start; wait; restore db1; restore db2",
	"override db0 sidecar+probe+toleration; ignore db0 selector; wait; override db0 label+forbidden; failover db0 1; wait; override db0 refused; scale db0 3",
	"wait; ignore db0 selector; edit db0 no-port; wait; stop-ignoring db0",
	"hold db0 Database; restore db0; override db0 probe; fail-write after 2",
	"hold db0 ConfigMap; restore db0",
	"scale db0 3; wait; crash-sidecars db0; edit db0 image",
	"roll-pods; wait; window db0 closed; scale db0 1; edit db0 image; crash-sidecars db0; wait; deploy cannot-start",
}
