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
	Entry(nil, "postgres://app:Pa$$w@rd@db/app", "postgres://app:CHANGE-ME@db/app"),
	Entry(nil, "password : hunter2", "password : CHANGE-ME"),
	Entry(nil, "db:\n  password: correct horse battery\nport: 1", "db:\n  password: CHANGE-ME\nport: 1"),
	Entry(nil, "login --password=hunter2 --port 1", "login --password=CHANGE-ME --port 1"),
	Entry(nil, "a:\n  private_key: |\n    one\n\n    two\n  port: 1", "a:\n  private_key: |\n    CHANGE-ME\n  port: 1"),
	Entry(nil, "secret_key = /abc/def+ghi", "secret_key = CHANGE-ME"),
	Entry(nil, "jwt_secret = abc", "jwt_secret = CHANGE-ME"),
)

var _ = DescribeTable("A text with no password stays as it is", func(text string) {
	Expect(redactedText(text)).To(Equal(text))
},
	Entry(nil, "http://auth-token:8080/v1"),
	Entry(nil, "automountServiceAccountToken: false"),
	Entry(nil, "automountServiceAccountToken: false  # not needed\r\n"),
	Entry(nil, "existingSecretKey: tls.key"),
	Entry(nil, "run --tls-secret=web-tls --existing-secret=db"),
	Entry(nil, "image_pull_secret: registry"),
	Entry(nil, "private_key = /etc/tls/tls.key"),
	Entry(nil, "password: ${PASSWORD}"),
	Entry(nil, "postgres://app:$(PASSWORD)@db/app"),
	Entry(nil, "password_encryption = scram-sha-256"),
)

var _ = DescribeTable("A token in brackets keeps them", func(text, want string) {
	Expect(redacted(text, "token")).To(Equal(want))
},
	Entry(nil, "<< $K8S_token >>", "<< $K8S_token >>"),
	Entry(nil, "<< hunter2 >>", "<< CHANGE-ME >>"),
)
