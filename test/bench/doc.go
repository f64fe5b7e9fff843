// Package bench measures the product beside its peers, in one run. `make bench` runs it.
package bench
