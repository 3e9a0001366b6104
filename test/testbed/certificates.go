//go:build unix

package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/polltune/polltune/test/must"
)

// Certificates are the files of a private authority, with a broker's and a client's certificate.
// Set ssl.client.auth=required on the brokers for mutual TLS; the client's principal is CN=client.
type Certificates struct {
	// CA, ClientCert and ClientKey are paths of PEM files; the key is unencrypted PKCS#8.
	CA, ClientCert, ClientKey string
	// TrustStore and ClientKeyStore are paths of PKCS#12 files.
	TrustStore, ClientKeyStore string
	// Password opens the PKCS#12 files.
	Password string
	// Config trusts the authority and presents the client's certificate.
	Config *tls.Config

	brokerKeyStore string
}

// NewCertificates makes certificates that are valid for loopback.
func NewCertificates(t testing.TB) *Certificates {
	t.Helper()
	dir := t.TempDir()
	c := &Certificates{Password: "testbed-store-secret"}
	write := func(name string, content []byte) string {
		return WriteFile(t, filepath.Join(dir, name), string(content))
	}
	writePEM := func(name, kind string, der []byte) string {
		return write(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	ca, caKey := issue(t, "authority", nil, nil)
	keyStore := func(name string, certificate *x509.Certificate, key *ecdsa.PrivateKey) string {
		store, err := pkcs12.Modern2023.Encode(key, certificate, []*x509.Certificate{ca}, c.Password)
		must.Succeed(t, err)
		return write(name, store)
	}
	broker, brokerKey := issue(t, "broker", ca, caKey)
	client, clientKey := issue(t, "client", ca, caKey)
	clientKeyDER, err := x509.MarshalPKCS8PrivateKey(clientKey)
	must.Succeed(t, err)
	trustStore, err := pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{ca}, c.Password)
	must.Succeed(t, err)

	c.CA = writePEM("ca.pem", "CERTIFICATE", ca.Raw)
	c.ClientCert = writePEM("client.pem", "CERTIFICATE", client.Raw)
	c.ClientKey = writePEM("client.key", "PRIVATE KEY", clientKeyDER)
	c.TrustStore = write("trust.p12", trustStore)
	c.ClientKeyStore = keyStore("client.p12", client, clientKey)
	c.brokerKeyStore = keyStore("broker.p12", broker, brokerKey)
	c.Config = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{{Certificate: [][]byte{client.Raw}, PrivateKey: clientKey}}}
	c.Config.RootCAs.AddCert(ca)
	return c
}

// JavaProperties are what a Java client needs to trust the brokers.
func (c *Certificates) JavaProperties() Properties {
	return c.trust().With(Properties{"security.protocol": "SSL"})
}

func (c *Certificates) trust() Properties {
	return Properties{"ssl.truststore.type": "PKCS12", "ssl.truststore.location": c.TrustStore, "ssl.truststore.password": c.Password}
}

func (c *Certificates) brokerProperties() Properties {
	return c.trust().With(Properties{"ssl.keystore.type": "PKCS12", "ssl.keystore.location": c.brokerKeyStore, "ssl.keystore.password": c.Password})
}

// issue makes a certificate signed by parent, or an authority if parent is nil.
func issue(t testing.TB, name string, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(48 * time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	if parent == nil {
		template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
		parent, parentKey = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	must.Succeed(t, err)
	certificate, err := x509.ParseCertificate(der)
	must.Succeed(t, err)
	return certificate, key
}
