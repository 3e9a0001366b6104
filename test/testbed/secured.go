//go:build unix

package testbed

import (
	"math"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/test/must"
)

// The listeners of a Secured cluster, besides TLS. All but Passwords use TLS.
const (
	// Mutual requires a client certificate.
	Mutual = "MUTUAL"
	// Passwords and PasswordsTLS offer PLAIN and both kinds of SCRAM.
	Passwords    = "PASSWORDS"
	PasswordsTLS = "PASSWORDSTLS"
	// Tokens takes the Issuer's tokens, and ends a session when its token expires.
	Tokens = "TOKENS"
	// Tickets takes the KDC's.
	Tickets = "TICKETS"
)

// PlainPassword is that of PLAIN's users: reader, describer and nobody.
const PlainPassword = `plain "secret" \ 7f3a`

// Secured is one broker with every kind of login, and ACLs. Clients
// without a login or a certificate, such as Admin, may do anything.
type Secured struct {
	*Cluster
	Issuer *Issuer
	KDC    *KDC
}

// StartSecured runs a Secured cluster, with further broker properties. It sets variables, so the test cannot be parallel.
func StartSecured(t testing.TB, extra Properties) *Secured {
	t.Helper()
	s := &Secured{Issuer: NewIssuer(t), KDC: StartKDC(t)}
	t.Setenv("JAVA_TOOL_OPTIONS", "-Djava.security.krb5.conf="+s.KDC.Config+" -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+s.Issuer.KeysURL)
	const modules = "org.apache.kafka.common.security."
	properties := Properties{
		"authorizer.class.name":                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                          "User:ANONYMOUS",
		"listener.name.mutual.ssl.client.auth": "required",

		"listener.name.tokens.sasl.enabled.mechanisms":                        "OAUTHBEARER",
		"listener.name.tokens.oauthbearer.sasl.jaas.config":                   modules + "oauthbearer.OAuthBearerLoginModule required;",
		"listener.name.tokens.oauthbearer.sasl.server.callback.handler.class": modules + "oauthbearer.OAuthBearerValidatorCallbackHandler",
		"listener.name.tokens.oauthbearer.connections.max.reauth.ms":          "3600000",
		"sasl.oauthbearer.jwks.endpoint.url":                                  s.Issuer.KeysURL,
		"sasl.oauthbearer.expected.audience":                                  audience,
		"sasl.oauthbearer.expected.issuer":                                    issuerName,
		"sasl.oauthbearer.clock.skew.seconds":                                 "0",

		"listener.name.tickets.sasl.enabled.mechanisms": "GSSAPI",
		"sasl.kerberos.service.name":                    "kafka",
		"listener.name.tickets.gssapi.sasl.jaas.config": `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true ` +
			`keyTab="` + s.KDC.Keytab("kafka/localhost") + `" principal="kafka/localhost@` + Realm + `";`,
	}
	// Escaped once for JAAS and once for the properties file.
	const password = `"plain \\"secret\\" \\\\ 7f3a"`
	for _, listener := range []string{"listener.name.passwords.", "listener.name.passwordstls."} {
		properties[listener+"sasl.enabled.mechanisms"] = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512"
		properties[listener+"plain.sasl.jaas.config"] = modules + "plain.PlainLoginModule required user_reader=" + password +
			" user_describer=" + password + " user_nobody=" + password + ";"
		for _, scram := range []string{"scram-sha-256", "scram-sha-512"} {
			properties[listener+scram+".sasl.jaas.config"] = modules + "scram.ScramLoginModule required;"
			// Short sessions make a changed password matter at once.
			properties[listener+scram+".connections.max.reauth.ms"] = "3000"
		}
	}
	s.Cluster = Start(t, Options{TLS: true, Properties: properties.With(extra), Listeners: []Listener{
		{Name: Mutual, Protocol: "SSL"},
		{Name: Passwords, Protocol: "SASL_PLAINTEXT"},
		{Name: PasswordsTLS, Protocol: "SASL_SSL"},
		{Name: Tokens, Protocol: "SASL_SSL"},
		{Name: Tickets, Protocol: "SASL_SSL", Host: "localhost"},
	}})
	must.Succeed(t, os.Unsetenv("JAVA_TOOL_OPTIONS"))
	return s
}

// SetPassword gives a user a password for both kinds of SCRAM.
func (s *Secured) SetPassword(user, password string) {
	s.t.Helper()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := s.Admin.AlterUserSCRAMs(s.t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		must.Succeed(s.t, err)
		must.Succeed(s.t, altered.Error())
	}
}

// Allow adds ACLs, and returns once the broker has them.
func (s *Secured) Allow(acls *kadm.ACLBuilder) {
	s.t.Helper()
	created, err := s.Admin.CreateACLs(s.t.Context(), acls.AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral))
	must.Succeed(s.t, err)
	Eventually(s.t, "the broker to have the ACLs", func() bool {
		described, err := s.Admin.DescribeACLs(s.t.Context(), acls)
		found := 0
		for _, filter := range described {
			found += len(filter.Described)
		}
		return err == nil && found >= len(created)
	})
}

// SetQuota limits the bytes a second that all of a user's consumers may fetch.
func (s *Secured) SetQuota(user string, bytesPerSecond float64) {
	s.t.Helper()
	altered, err := s.Admin.AlterClientQuotas(s.t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: &user}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: math.Round(bytesPerSecond)}},
	}})
	must.Succeed(s.t, err)
	must.Succeed(s.t, altered[0].Err)
	// No request tells when the broker has applied it.
	time.Sleep(time.Second)
}
