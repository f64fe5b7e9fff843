package upgrade

import (
	"testing"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "upgrade")
}

type start struct {
	host              string
	args, environment []string
}

var _ = ginkgo.DescribeTable("The configuration of two starts", func(a, b start, isSame bool) {
	matcher := Equal(configuration(b.host, b.args, b.environment))
	if !isSame {
		matcher = Not(matcher)
	}
	Expect(configuration(a.host, a.args, a.environment)).To(matcher)
},
	ginkgo.Entry("is the same for two pods of a ReplicaSet",
		start{host: "manager-7d4b9c6f58-x2x4z", environment: []string{"KUBERNETES_SERVICE_HOST=a", "MY_NAME=one"}},
		start{host: "manager-7d4b9c6f58-bq9wl", environment: []string{"KUBERNETES_SERVICE_HOST=a", "MY_NAME=two"}}, true),
	ginkgo.Entry("differs for another ReplicaSet",
		start{host: "manager-7d4b9c6f58-x2x4z", environment: []string{"KUBERNETES_SERVICE_HOST=a"}},
		start{host: "manager-5f6c8b7d9-x2x4z", environment: []string{"KUBERNETES_SERVICE_HOST=a"}}, false),
	ginkgo.Entry("differs by an argument", start{args: []string{"--image=a"}}, start{args: []string{"--image=b"}}, false),
	ginkgo.Entry("differs by a variable", start{environment: []string{"IMAGE=a"}}, start{environment: []string{"IMAGE=b"}}, false),
	ginkgo.Entry("differs by a port of the author's", start{environment: []string{"DB_PORT=1"}}, start{environment: []string{"DB_PORT=2"}}, false),
	ginkgo.Entry("is the same at another pace, and beside other Services",
		start{environment: []string{"IMAGE=a", "SSA_UPGRADES=first=2"}},
		start{environment: []string{"WEB_SERVICE_HOST=a", "WEB_PORT=tcp://a:80", "WEB_PORT_80_TCP_PORT=80", "IMAGE=a"}}, true),
)
