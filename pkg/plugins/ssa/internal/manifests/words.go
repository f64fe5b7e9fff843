package manifests

import (
	"regexp"
	"slices"
	"strings"
)

// These rules decide, for one occurrence, whether a word is the instance's name or its namespace.

var (
	referenceField  = regexp.MustCompile(`^(?:(?:secret|service|serviceAccount|claim|volume|\w+Class)Name|serviceAccount|subdomain|resourceNames)$`)
	referenceHolder = regexp.MustCompile(`^(?:\w+Refs?|configMap|secret|secrets|imagePullSecrets|service|subjects|describedObject)$`)

	// Many commands have a flag -n. It is taken for the namespace after kubectl or helm, and in a container's own arguments.
	namespaceSetting = regexp.MustCompile(`(?i)(?:namespaces?|\bns|(?:^|^args=|\b(?:kubectl|helm|oc)\b[^\n;|&]*\s)-n)["']?(?:\s*[=:/]\s*|\s+)["']?$|serviceaccounts?:$`)
	doubtfulFlag     = regexp.MustCompile(`\s-n[\s=]*["']?$`)
	instanceSetting  = regexp.MustCompile(`(?i)(?:(?:release|instance|cluster|service|svc|host|secret|config-?map|statefulset|deployment|full)` +
		`[-_.]?(?:name|id)?|--name)["']?(?:\s*[=:]\s*|\s+|/)["']?$`)
	hostBefore = regexp.MustCompile(`(?:^|[^a-z0-9-])([a-z0-9` + ParentName + `-]+)\.$`)
	podOrdinal = regexp.MustCompile(`^-(?:\d+|\$\{?\(?\w+\)?\}?)\.([a-z0-9-]+)`)
	portAfter  = regexp.MustCompile(`^:\d`)
)

func isReference(path Path) bool {
	return referenceField.MatchString(path.Field(0)) ||
		path.Field(0) == nameField && (len(path) == 2 && path[0] == metadataField || referenceHolder.MatchString(path.Field(1)))
}

func isNamespaceField(path Path) bool {
	return slices.Contains([]string{namespaceField, "namespaces", "matchNames"}, path.Field(0))
}

func (f *follower) isNamespace(p place) bool {
	host := hostBefore.FindStringSubmatch(p.before)
	switch {
	case isNamespaceField(p.path) || p.label == "kubernetes.io/metadata.name":
		return p.text == f.namespace
	case isNeverName(p.path), host != nil && host[1] == "kubernetes" && f.namespace == "default": // the API server
		return false
	case f.distinct.Has(f.namespace) && !isWordAt(p.text, f.instance, p.at), p.isInOneOf(f.clusterNames, f.namespace):
		return true
	case strings.HasPrefix(p.after, "-") || isWordAt(p.after, f.namespace, 1) && p.after[0] == '.':
		return false
	case host != nil && (strings.HasPrefix(p.after, ".svc") || strings.HasPrefix(p.after, ".pod")):
		return true
	case host != nil && (strings.Contains(host[1], ParentName) || f.services.Has(host[1])):
		return !strings.HasPrefix(p.after, ".") && !podOrdinal.MatchString(strings.TrimPrefix(host[0], ParentName)+f.instance)
	}
	return namespaceSetting.MatchString(p.before) || strings.HasPrefix(p.after, "/") && f.instance != "" && isWordAt(p.after, f.instance, 1)
}

func (f *follower) isInstance(p place, isKey bool) bool {
	isStart := p.at == 0 && (p.after == "" || p.after[0] == '-')
	switch field := p.path.Field(0); {
	case p.label != "" && f.instanceKeys.Has(p.label) && isStart, f.distinct.Has(f.instance), f.isFullName(p.path, p.text) && p.at == wordIndex(p.text, f.instance):
		return true
	case isNeverName(p.path), strings.HasSuffix(strings.ToLower(field), "port"), field == nameField && strings.HasPrefix(p.path.Field(1), "port"):
		return false
	case p.isInOneOf(f.names, f.instance) && !strings.HasSuffix(p.before, ParentName+"-"):
		return true
	case isKey || p.label != "" || strings.HasSuffix(p.before, "-"):
		return false
	case isReference(p.path):
		return isStart && !strings.HasSuffix(field, "ClassName") || len(p.path) == 2 && p.path[0] == metadataField && !strings.Contains(p.before, ParentName)
	}
	return f.isHost(p) || instanceSetting.MatchString(p.before) && !strings.HasPrefix(p.after, ".") && !strings.HasPrefix(p.after, "-")
}

// isHost reports whether the instance's bare name is that of its Service, or of a pod behind one.
func (f *follower) isHost(p place) bool {
	if pod := podOrdinal.FindStringSubmatch(p.after); pod != nil {
		return f.services.Has(pod[1])
	} else if strings.HasPrefix(p.after, ".") {
		return f.services.Has(f.instance) && isWordAt(p.after, f.namespace, 1)
	}
	host := hostBefore.FindStringSubmatch(p.before)
	return f.services.Has(f.instance) && !strings.HasPrefix(p.after, "-") && (portAfter.MatchString(p.after) ||
		strings.HasSuffix(p.before, "://") || strings.HasSuffix(p.before, "@") || strings.HasSuffix(p.before, ParentNamespace+"/") ||
		host != nil && strings.Contains(host[1], ParentName))
}
