package manifests

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Secret is all that is kept of one that has values.
type Secret struct {
	Name string
	Keys []string
}

func (o *Object) secretKeys() []string { return slices.Sorted(maps.Keys(o.secretValues())) }

func (o *Object) secretValues() map[string]string {
	if !o.is("Secret") {
		return nil
	}
	values := map[string]string{}
	for key, encoded := range AsMap(o.Content["data"]) {
		decoded, _ := base64.StdEncoding.DecodeString(TextAt(encoded)) // what is not base64 is no value
		values[key] = string(decoded)
	}
	for key, text := range AsMap(o.Content["stringData"]) {
		values[key] = TextAt(text)
	}
	return values
}

// credential matches the keys whose values must be nowhere else. A Secret also holds the names of users and hosts.
var credential = regexp.MustCompile(`(?i)pass|pwd|secret|token|key$`)

// checkSecrets refuses an object that has a copy of a Secret's credential. A shorter one could be there by chance.
func checkSecrets(children, all []*Object) (err error) {
	const minLength = 8
	for _, secret := range all {
		values := secret.secretValues()
		for _, key := range secret.secretKeys() {
			value := strings.TrimSpace(values[key])
			if !credential.MatchString(key) || len(value) < minLength {
				continue
			}
			encoded := base64.StdEncoding.EncodeToString([]byte(values[key]))
			for _, o := range children {
				Walk(o.Content, nil, func(path Path, member Value) {
					text := TextAt(member)
					if err == nil && !strings.Contains(o.Name(), value) && !isNeverName(path) &&
						(strings.Contains(text, value) || strings.Contains(text, encoded)) {
						err = o.Errorf(path, "it has the value of %s in %s, which must not reach the code. Refer to the Secret there, "+
							"or give the Secret another value if they are alike by chance", key, secret.label)
					}
				})
			}
		}
	}
	return err
}
