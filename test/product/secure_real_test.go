//go:build realkafka

package product

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/internal/command/check"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

const (
	scramPassword = "scram-secret-5be1"
	wrongSecret   = "wrong-secret-0d4c"
	keyPassword   = "key-secret-77aa"
	// plainInJAAS is testbed.PlainPassword, escaped for JAAS and for a properties file.
	plainInJAAS = `"plain \\"secret\\" \\\\ 7f3a"`
)

// securedBed is a broker with every kind of login, where "reader", and "CN=client", may describe and read.
type securedBed struct {
	*testbed.Secured
	keytab string
}

func startSecuredBed(t *testing.T) securedBed {
	bed := securedBed{Secured: testbed.StartSecured(t, nil)}
	bed.keytab = bed.KDC.Keytab("reader")
	bed.SetPassword("reader", scramPassword)
	bed.CreateTopics([]string{"orders", "still"}, 2, nil)
	park(t, bed.Addrs(), "still", 2, 100)
	readers := []string{"User:reader", "User:CN=client"}
	bed.Allow(kadm.NewACLs().Allow(append(readers, "User:describer")...).Groups("orders", parkedGroup).Operations(kadm.OpDescribe))
	bed.Allow(kadm.NewACLs().Allow("User:describer").Topics("orders", "still").Operations(kadm.OpDescribe))
	bed.Allow(kadm.NewACLs().Allow(readers...).Topics("orders", "still").Operations(kadm.OpRead))
	return bed
}

func jaasLine(module, options string) string {
	return "sasl.jaas.config=org.apache.kafka.common.security." + module + " required " + options + ";"
}

func plainLogin(user string) []string {
	return []string{"security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", jaasLine("plain.PlainLoginModule", `username="`+user+`" password=`+plainInJAAS)}
}

func scramLogin(user, password string) []string {
	return []string{"security.protocol=SASL_PLAINTEXT", "sasl.mechanism=SCRAM-SHA-512", jaasLine("scram.ScramLoginModule", fmt.Sprintf("username=%q password=%q", user, password))}
}

// overTLS puts the trusted authority before the lines.
func (b securedBed) overTLS(protocol string, lines ...string) []string {
	return append([]string{"security.protocol=" + protocol, "ssl.truststore.location=" + b.Certificates.TrustStore, "ssl.truststore.password=" + b.Certificates.Password}, lines...)
}

func (b securedBed) oauthLogin(secret string) []string {
	return b.overTLS("SASL_SSL", "sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url="+b.Issuer.URL,
		jaasLine("oauthbearer.OAuthBearerLoginModule", `clientId="reader" clientSecret="`+secret+`"`))
}

func (b securedBed) kerberosLogin(options string) []string {
	return b.overTLS("SASL_SSL", "sasl.kerberos.service.name=kafka", "sasl.kerberos.config.location="+b.KDC.Config,
		"sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required "+options+";")
}

func (b securedBed) flags(t *testing.T, listener, group string, lines []string) []string {
	return []string{"--consumer-config", settingsFile(t, slices.Concat([]string{"bootstrap.servers=" + b.Listener(listener)[0], "group.id=" + group}, lines)...)}
}

func (b securedBed) requireNoSecret(t *testing.T, output string) {
	t.Helper()
	// Every JWT starts with eyJ.
	requireNoSecret(t, output, scramPassword, wrongSecret, keyPassword, "7f3a\"", `\ 7f3a`, testbed.ClientSecret, b.Certificates.Password, "eyJhbGci", "PRIVATE KEY", "payload-that")
}

func TestRealSecuredCluster(t *testing.T) {
	bed := startSecuredBed(t)
	bed.Produce(traffic.Config{Topic: "orders", Rate: 200, Seed: 1})
	bed.Allow(kadm.NewACLs().Allow("User:application").Groups("orders").Topics("orders").Operations(kadm.OpRead))
	bed.SetPassword("application", scramPassword)
	spring := bed.Spring(testbed.Consumer{Group: "orders", Topics: []string{"orders"}, Properties: pasted(strings.Join(
		append(scramLogin("application", scramPassword), "bootstrap.servers="+bed.Listener(testbed.Passwords)[0], "sasl.mechanism=SCRAM-SHA-256"), "\n"))}, testbed.Launch{})

	t.Run("without credentials, advise reports what socket and app see", func(t *testing.T) { bed.testNoCredentials(t, spring.MetricsURL) })
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"every login works":                          bed.testLogins,
		"each mistake names its step and its mend":   bed.testMistakes,
		"Describe alone gives lag":                   bed.testDescribeOnly,
		"the commands from check grant all it needs": bed.testGrantCommands,
		"tokens are renewed":                         bed.testTokenRenewal,
		"a new password needs no restart":            bed.testPasswordRotation,
		"a throttled sidecar stops reading":          bed.testThrottled,
	} {
		tests.Go(func() { t.Run(name, test) })
	}
	tests.Wait()
}

// keytoolStores has Java's own tool write the JKS files.
func (b securedBed) keytoolStores(t *testing.T) (trust, key string) {
	c, dir := b.Certificates, t.TempDir()
	trust, key = filepath.Join(dir, "trust.jks"), filepath.Join(dir, "key.jks")
	testbed.Run(t, "", "keytool", "-importcert", "-noprompt", "-file", c.CA, "-keystore", trust, "-storetype", "JKS", "-storepass", c.Password)
	testbed.Run(t, "", "keytool", "-importkeystore", "-srckeystore", c.ClientKeyStore, "-srcstorepass", c.Password, "-srcalias", "1",
		"-destkeystore", key, "-deststoretype", "JKS", "-deststorepass", c.Password, "-destkeypass", keyPassword)
	return trust, key
}

func (b securedBed) testLogins(t *testing.T) {
	c := b.Certificates
	trustJKS, keyJKS := b.keytoolStores(t)
	inline := func(path string) string {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(strings.TrimSpace(string(content)), "\n", " \\\n  ")
	}
	encrypted := filepath.Join(t.TempDir(), "client.key")
	testbed.Run(t, "", "openssl", "pkcs8", "-topk8", "-in", c.ClientKey, "-out", encrypted, "-passout", "pass:"+keyPassword)
	token := settingsFile(t, b.Issuer.Token("reader", time.Hour))
	secrets := settingsFile(t, "password="+scramPassword)
	for _, login := range []struct {
		name, listener string
		lines          []string
	}{
		{"TLS", testbed.TLS, b.overTLS("SSL")},
		{"mutual TLS from PKCS#12", testbed.Mutual, b.overTLS("SSL", "ssl.keystore.location="+c.ClientKeyStore, "ssl.keystore.password="+c.Password)},
		{"mutual TLS from JKS", testbed.Mutual, []string{"security.protocol=SSL", "ssl.truststore.location=" + trustJKS, "ssl.keystore.location=" + keyJKS, "ssl.keystore.password=" + c.Password, "ssl.key.password=" + keyPassword}},
		{"mutual TLS from inline PEM", testbed.Mutual, []string{"security.protocol=SSL", "ssl.truststore.type=PEM", "ssl.truststore.certificates=" + inline(c.CA), "ssl.keystore.type=PEM", "ssl.keystore.certificate.chain=" + inline(c.ClientCert), "ssl.keystore.key=" + inline(c.ClientKey)}},
		{"mutual TLS for librdkafka", testbed.Mutual, []string{"security.protocol=ssl", "ssl.ca.location=" + c.CA, "ssl.certificate.location=" + c.ClientCert, "ssl.key.location=" + encrypted, "ssl.key.password=" + keyPassword}},
		{"PLAIN", testbed.Passwords, plainLogin("reader")},
		{"SCRAM-SHA-512", testbed.Passwords, scramLogin("reader", scramPassword)},
		{"a password from a config provider", testbed.Passwords, scramLogin("reader", "${file:"+secrets+":password}")},
		{"SCRAM-SHA-256 over TLS for librdkafka", testbed.PasswordsTLS, []string{"security.protocol=sasl_ssl", "ssl.ca.location=" + c.CA, "sasl.mechanisms=SCRAM-SHA-256", "sasl.username=reader", "sasl.password=" + scramPassword}},
		{"OAUTHBEARER", testbed.Tokens, b.oauthLogin(testbed.ClientSecret)},
		{"OAUTHBEARER from a file", testbed.Tokens, b.overTLS("SASL_SSL", "sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url=file://"+token)},
		{"Kerberos from a keytab", testbed.Tickets, b.kerberosLogin(`useKeyTab=true keyTab="` + b.keytab + `" principal="reader@` + testbed.Realm + `"`)},
		{"Kerberos from kinit", testbed.Tickets, b.kerberosLogin(`useTicketCache=true ticketCache="` + b.KDC.TicketCache("reader", b.keytab) + `"`)},
	} {
		t.Run(login.name, func(t *testing.T) {
			result := runCheck(t, append(b.flags(t, login.listener, parkedGroup, login.lines), "--timeout", "1m")...)
			result.require(check.OK, "Read topic", `"still"`)
			result.require(check.OK, "source group", "")
			b.requireNoSecret(t, result.Stdout+result.Stderr)
		})
	}
}

func (b securedBed) testMistakes(t *testing.T) {
	stranger := testbed.NewCertificates(t)
	for _, mistake := range []struct {
		name, listener string
		lines          []string
		step, words    string
	}{
		{"plaintext to TLS", testbed.TLS, nil, "TLS", "security.protocol=SSL"},
		{"TLS to plaintext", testbed.Plaintext, b.overTLS("SSL"), "TLS", "security.protocol=PLAINTEXT"},
		{"another authority", testbed.TLS, []string{"security.protocol=SSL", "ssl.ca.location=" + stranger.CA}, "TLS", "ssl.truststore.location"},
		{"a wrong store password", testbed.TLS, b.overTLS("SSL", "ssl.truststore.password="+wrongSecret), "TLS", "password is wrong"},
		{"no client certificate", testbed.Mutual, b.overTLS("SSL"), "TLS", "requires a client certificate"},
		{"a stranger's certificate", testbed.Mutual, b.overTLS("SSL", "ssl.certificate.location="+stranger.ClientCert, "ssl.key.location="+stranger.ClientKey), "TLS", "refused the client certificate"},
		{"no SASL", testbed.Passwords, nil, "SASL", "security.protocol=SASL_PLAINTEXT"},
		{"no SASL over TLS", testbed.PasswordsTLS, b.overTLS("SSL"), "SASL", "security.protocol=SASL_SSL"},
		{"SASL to plaintext", testbed.Plaintext, plainLogin("reader"), "SASL", "security.protocol=PLAINTEXT"},
		{"a wrong password", testbed.Passwords, scramLogin("reader", wrongSecret), "SASL", "check the username and the password"},
		{"another mechanism", testbed.PasswordsTLS, b.oauthLogin(testbed.ClientSecret), "SASL", "does not offer OAUTHBEARER"},
		{"a wrong client secret", testbed.Tokens, b.oauthLogin(wrongSecret), "SASL", "HTTP 401 invalid_client"},
		{"a stranger's token", testbed.Tokens, b.overTLS("SASL_SSL", "sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url=file:"+settingsFile(t, testbed.NewIssuer(t).Token("reader", time.Hour))), "SASL", "issuer, audience"},
		{"an unknown principal", testbed.Tickets, b.kerberosLogin(`keyTab="` + b.keytab + `" principal="ghost"`), "SASL", "check the principal"},
	} {
		t.Run(mistake.name, func(t *testing.T) {
			flags := append(b.flags(t, mistake.listener, parkedGroup, mistake.lines), "--sources", "group")
			result := runCheck(t, flags...)
			failure := result.require(check.Failed, mistake.step, mistake.words)
			advised := clitest.Run(t, append([]string{"advise"}, flags...)...)
			if advised.Code == 0 || !strings.Contains(advised.Stderr, mistake.step+" failed") || !strings.Contains(advised.Stderr, failure.Mend) {
				t.Errorf("advise does not say what check says:\n%s", advised.Stderr)
			}
			sidecar := clitest.Start(t, append(flags, "--log.level", "debug")...)
			sidecar.Await("the log to name the step", func() bool { return strings.Contains(sidecar.Log.String(), `"why":"`+mistake.step+" failed") })
			b.requireNoSecret(t, result.Stdout+result.Stderr+advised.Stdout+advised.Stderr+everything(sidecar))
		})
	}
}

func (b securedBed) testNoCredentials(t *testing.T, metricsURL string) {
	for source, flags := range map[model.Source][]string{model.SourceSocket: nil, model.SourceApp: {"--app-metrics-url", metricsURL}} {
		report := clitest.Advise(t, append(flags, "--brokers", b.Listener(testbed.Passwords)[0], "--group", "orders", "--for", "2s")...)
		if len(report.Groups) != 1 {
			t.Fatalf("%s: the report has %d groups", source, len(report.Groups))
		}
		// Each of the 200 records a second brings at most one fetch.
		if fetches := report.Groups[0].Observed.FetchesPerSecond; fetches == nil || fetches.Source != source || fetches.Value < 5 || fetches.Value > 300 {
			t.Errorf("%s: fetches a second are %+v", source, fetches)
		}
		if !slices.ContainsFunc(report.Sources, func(h model.Health) bool { return strings.HasPrefix(h.Why, "SASL failed") }) {
			t.Errorf("%s: the report does not say why Kafka is missing: %+v", source, report.Sources)
		}
	}
}
