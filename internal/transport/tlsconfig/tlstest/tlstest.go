// Package tlstest makes certificates for tests on loopback.
package tlstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/transport/tlsconfig"
)

// An Authority signs certificates for 127.0.0.1, good for servers and clients.
type Authority struct {
	// File holds the authority's own certificate.
	File string

	t           testing.TB
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority returns one that nothing trusts yet.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t}
	a.certificate = &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	a.key = a.newKey()
	a.File = a.sign(a.certificate, a.key).CertFile
	return a
}

// Issue returns the files of a new certificate with that common name.
func (a *Authority) Issue(name string) tlsconfig.Files {
	return a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, a.newKey())
}

// IssuePEM is Issue for a server that cannot read the test's folder.
func (a *Authority) IssuePEM(name string) (certificate, key []byte) {
	files := a.Issue(name)
	certificate, err := os.ReadFile(files.CertFile)
	require.NoError(a.t, err)
	key, err = os.ReadFile(files.KeyFile)
	require.NoError(a.t, err)
	return certificate, key
}

func (a *Authority) newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	return key
}

func (a *Authority) sign(template *x509.Certificate, key *ecdsa.PrivateKey) tlsconfig.Files {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	require.NoError(a.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(a.t, err)

	dir := a.t.TempDir()
	files := tlsconfig.Files{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	require.NoError(a.t, os.WriteFile(files.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	require.NoError(a.t, os.WriteFile(files.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return files
}
