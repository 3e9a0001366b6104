//go:build unix

package testbed

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/polltune/polltune/test/must"
)

const (
	issuerName = "testbed"
	audience   = "kafka"
	// ClientSecret is that of every client of an Issuer.
	ClientSecret = "oauth-client-secret-91c2"
	// TokenLife is short, so that a test outlives several tokens.
	TokenLife = 8 * time.Second
)

// Issuer is an OAuth token endpoint on loopback, for the client credentials grant.
// A token is a signed JWT whose subject is the client id.
type Issuer struct {
	// URL is the endpoint, and KeysURL a file with the public key.
	URL, KeysURL string
	// Issued counts the tokens.
	Issued atomic.Int64

	key *rsa.PrivateKey
	t   testing.TB
}

// NewIssuer starts an Issuer that ends with the test.
func NewIssuer(t testing.TB) *Issuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must.Succeed(t, err)
	issuer := &Issuer{key: key, t: t}
	keys := fmt.Sprintf(`{"keys":[{"kty":"RSA","kid":"1","alg":"RS256","use":"sig","e":"AQAB","n":%q}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
	issuer.KeysURL = "file:" + WriteFile(t, filepath.Join(t.TempDir(), "keys.json"), keys)
	server := httptest.NewServer(http.HandlerFunc(issuer.serve))
	t.Cleanup(server.Close)
	issuer.URL = server.URL + "/token"
	return issuer
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	client, secret, _ := r.BasicAuth()
	if secret != ClientSecret || r.FormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		// Some real endpoints repeat the request like this.
		fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret+r.FormValue("client_secret"))
		return
	}
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%.0f}`, i.Token(client, TokenLife), TokenLife.Seconds())
}

// Token signs a token.
func (i *Issuer) Token(subject string, life time.Duration) string {
	i.Issued.Add(1)
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now()
	claims := fmt.Appendf(nil, `{"sub":%q,"iss":%q,"aud":%q,"iat":%d,"exp":%d}`, subject, issuerName, audience, now.Unix(), now.Add(life).Unix())
	signed := encode([]byte(`{"alg":"RS256","kid":"1"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:])
	if err != nil {
		i.t.Error(err)
	}
	return signed + "." + encode(signature)
}
