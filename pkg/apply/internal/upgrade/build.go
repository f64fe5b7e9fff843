package upgrade

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// thisBuild stands for the executable and its configuration. It reads the whole executable, so it does that once.
var thisBuild = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	executable, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = executable.Close() }()
	sum := sha256.New()
	if _, err := io.Copy(sum, executable); err != nil {
		return "", err
	}
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	_, _ = fmt.Fprintf(sum, "%q", configuration(host, os.Args[1:], os.Environ())) // A hash never fails.
	return hex.EncodeToString(sum.Sum(nil)[:8]), nil
})

var (
	// podOfDeployment matches the name of such a pod, which has the hash of its template before the last dash.
	podOfDeployment = regexp.MustCompile(`^(.+-[bcdfghjklmnpqrstvwxz2456789]{6,10})-[bcdfghjklmnpqrstvwxz2456789]{5}$`)
	// volatile matches the variables that differ between two starts of one configuration, and the one that sets the pace.
	volatile = regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL|HOSTNAME|POD_(NAME|IP|UID)|NODE_NAME|` + variable + `)=` +
		`|^\w+_(SERVICE_HOST=|SERVICE_PORT\w*=|PORT=\w+://|PORT_\d+_(TCP|UDP|SCTP)\w*=)`)
)

// configuration returns what a process was started with. A pod's environment also has its own name and the addresses
// of Services, so the name of its ReplicaSet is taken, which changes with the pod template and with nothing else.
func configuration(host string, args, environment []string) []string {
	isInPod := slices.ContainsFunc(environment, func(setting string) bool { return strings.HasPrefix(setting, "KUBERNETES_SERVICE_HOST=") })
	if match := podOfDeployment.FindStringSubmatch(host); isInPod && match != nil {
		return match[1:]
	}
	lasting := slices.DeleteFunc(slices.Clone(environment), volatile.MatchString)
	slices.Sort(lasting)
	return slices.Concat(args, lasting)
}
