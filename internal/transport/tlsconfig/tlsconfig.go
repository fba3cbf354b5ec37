// Package tlsconfig makes TLS configurations from PEM files. A renewed certificate is used without a restart.
package tlsconfig

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"aimon.example/sessiond.git/internal/auth/secretfile"
)

// Files holds the flags of one listener's certificate.
type Files struct {
	CertFile string `placeholder:"FILE" help:"Serve TLS on this listener, with this PEM certificate chain."`
	KeyFile  string `placeholder:"FILE" help:"Its private key."`
}

// Server returns nil if no certificate is set. With a caFile, clients must show a certificate that it has signed.
func (f Files) Server(caFile string) (*tls.Config, error) {
	if f == (Files{}) {
		return nil, nil
	}
	certificate, err := f.watch()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate(), nil }}
	if caFile != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = Authorities(caFile)
	}
	return config, err
}

// Client trusts caFile, or the system's authorities without one, and shows the certificate if one is set.
func (f Files) Client(caFile string) (config *tls.Config, err error) {
	config = new(tls.Config)
	if f != (Files{}) {
		certificate, err := f.watch()
		if err != nil {
			return nil, err
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil }
	}
	if caFile != "" {
		config.RootCAs, err = Authorities(caFile)
	}
	return config, err
}

// watch falls back on the last good pair, since the two files of a new one are not replaced at the same instant.
func (f Files) watch() (func() *tls.Certificate, error) {
	if f.CertFile == "" || f.KeyFile == "" {
		return nil, errors.New("a certificate file and a key file go together")
	}
	asIs := func(content []byte) ([]byte, error) { return content, nil }
	certFile, certErr := secretfile.Open(f.CertFile, asIs)
	keyFile, keyErr := secretfile.Open(f.KeyFile, asIs)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}

	type loaded struct {
		source string
		pair   tls.Certificate
	}
	var last atomic.Pointer[loaded]
	reload := func() error {
		cert, _ := certFile.Current()
		key, _ := keyFile.Current()
		source := string(cert) + string(key)
		if known := last.Load(); known != nil && known.source == source {
			return nil
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err == nil {
			last.Store(&loaded{source: source, pair: pair})
		}
		return err
	}
	if err := reload(); err != nil {
		return nil, fmt.Errorf("%s and %s: %w", f.CertFile, f.KeyFile, err)
	}
	return func() *tls.Certificate {
		_ = reload()
		return &last.Load().pair
	}, nil
}

// Authorities reads a PEM bundle.
func Authorities(caFile string) (*x509.CertPool, error) {
	bundle, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bytes.TrimPrefix(bundle, []byte("\ufeff"))) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	return pool, nil
}
