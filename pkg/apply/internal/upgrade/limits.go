package upgrade

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Limits has the fields of apply.UpgradeLimits, which documents them.
type Limits struct {
	First, Percent, MinReadySeconds int
	Build                           string
}

// variable overrides the limits that the operator was built with.
const variable = "SSA_UPGRADES"

// override reads settings of the form first=1,percent=10.
func (l Limits) override(settings string) (Limits, error) {
	fields := map[string]*int{"first": &l.First, "percent": &l.Percent, "minReadySeconds": &l.MinReadySeconds}
	for setting := range strings.FieldsFuncSeq(settings, func(r rune) bool { return r == ',' }) {
		name, text, _ := strings.Cut(strings.TrimSpace(setting), "=")
		number, err := strconv.Atoi(text)
		if fields[name] == nil || err != nil || number < 0 || name == "first" && number == 0 || name == "percent" && number > 100 {
			return l, fmt.Errorf("%s has %q; it takes off, or any of first=1,percent=10,minReadySeconds=30", variable, setting)
		}
		*fields[name] = number
	}
	return l, nil
}

// placesOnceProved returns how many of so many parents may be in an upgrade.
func (l Limits) placesOnceProved(parents int) int {
	return max(l.First, 1, (parents*l.Percent+99)/100)
}

func (l Limits) minReady() time.Duration { return time.Duration(l.MinReadySeconds) * time.Second }
