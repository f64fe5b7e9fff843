package simulation

// regressions are the shortest histories of the faults that the simulation has found.
var regressions = []string{}
