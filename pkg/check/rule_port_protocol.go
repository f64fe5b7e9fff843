package check

import "slices"

var portProtocol = &Rule{
	Name:     "port-protocol",
	Severity: Warning,
	Summary:  "a port has no protocol, which is part of its key",
	keyedList: func(report *reporter, list keyedList) {
		const protocol = "protocol"
		i := slices.IndexFunc(list.keys, func(key listKey) bool { return key.name == protocol })
		if i < 0 || len(list.keys) != 2 {
			return
		}
		number := list.keys[1-i].name
		numbers := map[string]bool{}
		for _, port := range list.items {
			numbers[text(get(port, number))] = true
		}
		for _, port := range list.items {
			if given := get(port, protocol); text(given) == "" && get(port, number) != nil {
				finding := report.node(resolved(port), "this port has no protocol, which is part of its key: "+
					"older servers refuse to apply it", "add `protocol: TCP`")
				finding.insertion = insertBeside(port, number, protocol, "TCP")
				finding.insertion.list = portList{list.of.gvk.Kind, list.name, len(numbers) < len(list.items)}
				if given != nil {
					finding.insertion.refusal = "its protocol is set to an empty value"
				} else if list.keys[i].fallback != "TCP" {
					finding.insertion.refusal = "TCP is not its default"
				}
			}
		}
	},
}
