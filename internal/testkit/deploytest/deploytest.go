// Package deploytest has what tests need to lay several processes out as a cluster would.
package deploytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Address returns a loopback address for one server, which can then have the same ports as its replicas.
// There are 16 million, so tests that run at once do not meet.
func Address(t testing.TB) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux answers on every address of 127.0.0.0/8")
	}
	octet := func() byte { return byte(1 + mathrand.IntN(254)) }
	return netip.AddrFrom4([4]byte{127, octet(), octet(), octet()}).String()
}

// A Certificate is its own authority, and is good for both a server and a client.
type Certificate struct {
	CertPEM, KeyPEM   []byte
	CertFile, KeyFile string
}

// NewCertificate returns one for those names and addresses.
func NewCertificate(t testing.TB, hosts ...string) Certificate {
	t.Helper()
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = "sessiond test"
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)

	dir := t.TempDir()
	c := Certificate{
		CertPEM:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		KeyPEM:   pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
		CertFile: filepath.Join(dir, "tls.crt"), KeyFile: filepath.Join(dir, "tls.key"),
	}
	require.NoError(t, os.WriteFile(c.CertFile, c.CertPEM, 0o600))
	require.NoError(t, os.WriteFile(c.KeyFile, c.KeyPEM, 0o600))
	return c
}
