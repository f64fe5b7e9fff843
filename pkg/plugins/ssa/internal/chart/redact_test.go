package chart

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A text in a sample loses its password", func(text, want string) {
	Expect(redactedText(text)).To(Equal(want))
},
	Entry(nil, `password = "correct horse" # admin`, `password = "CHANGE-ME" # admin`),
	Entry(nil, "password=ab$cd;ef\nport=1", "password=CHANGE-ME\nport=1"),
	Entry(nil, "password: |\n  hunter2\nport: 1", "password: |\n  CHANGE-ME\nport: 1"),
	Entry(nil, `{"client_secret":"hunter2"}`, `{"client_secret":"CHANGE-ME"}`),
	Entry(nil, "port 1\nrequirepass hunter2", "port 1\nrequirepass CHANGE-ME"),
	Entry(nil, "CREATE USER a IDENTIFIED WITH native BY 'hunter2';", "CREATE USER a IDENTIFIED WITH native BY 'CHANGE-ME';"),
	Entry(nil, "https://x-access-token:abc@example.com/repo.git", "https://x-access-token:CHANGE-ME@example.com/repo.git"),
)

var _ = DescribeTable("A text with no password stays as it is", func(text string) {
	Expect(redactedText(text)).To(Equal(text))
},
	Entry(nil, "http://auth-token:8080/v1"),
	Entry(nil, "automountServiceAccountToken: false"),
	Entry(nil, "existingSecretKey: tls.key"),
	Entry(nil, "password: ${PASSWORD}"),
	Entry(nil, "password_encryption = scram-sha-256"),
)
