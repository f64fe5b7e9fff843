package manifests

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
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

// publicKey matches the keys of a Secret that hold names, which other objects have too.
var publicKey = regexp.MustCompile(`(?i)(?:^|[-_.])(?:user|username|host|hostname|database|db|dbname|namespace)$`)

// IsPublicName reports whether a value of this name is no secret, though it is in a Secret.
func IsPublicName(name string) bool { return publicKey.MatchString(name) }

// minSecretLength is that of the shortest value which is not elsewhere by chance.
const minSecretLength = 8

// formsOf returns the ways in which a template may have written a value.
func formsOf(value string) []string {
	trimmed := strings.TrimSpace(value)
	quoted, _ := json.Marshal(trimmed) // This cannot fail for a string.
	return []string{
		trimmed, base64.StdEncoding.EncodeToString([]byte(value)), string(quoted[1 : len(quoted)-1]),
		url.QueryEscape(trimmed), url.PathEscape(trimmed), strings.TrimPrefix(url.UserPassword("", trimmed).String(), ":"),
	}
}

// checkSecrets refuses an object that has a copy of a Secret's value.
func checkSecrets(children, all []*Object) (err error) {
	for _, secret := range all {
		values := secret.secretValues()
		for _, key := range secret.secretKeys() {
			value, forms := strings.TrimSpace(values[key]), formsOf(values[key])
			if publicKey.MatchString(key) || len(value) < minSecretLength {
				continue
			}
			for _, o := range children {
				Walk(o.Content, nil, func(path Path, member Value) {
					isCopy := slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(TextAt(member), form) })
					if err == nil && isCopy && !strings.Contains(o.Name(), value) && !isNeverName(path) {
						err = o.Errorf(path, "it has the value of %s in %s, which must not reach the code. Refer to the Secret there, "+
							"or give the Secret another value if they are alike by chance", key, secret.label)
					}
				})
			}
		}
	}
	return err
}

// dropBundles leaves out each caBundle if a Secret has a certificate. Both are then of this one rendering.
func (s *Set) dropBundles(all []*Object) {
	if !slices.ContainsFunc(all, func(o *Object) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(o.secretValues())), func(value string) bool { return strings.Contains(value, "BEGIN CERTIFICATE") })
	}) {
		return
	}
	for _, o := range s.Objects {
		Walk(o.Content, nil, func(path Path, value Value) {
			if TextAt(value, "caBundle") != "" {
				s.Note(o, path.With("caBundle"), "left out, as it fits only this rendering's certificate. A live one stays; for a new parent, have cert-manager inject it")
				delete(AsMap(value), "caBundle")
			}
		})
	}
}
