// Package trust makes HTTP clients for servers that get a lab's passwords.
package trust

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
)

const (
	// requestLimit lets a request that got lost be tried again.
	requestLimit  = time.Minute
	mostRedirects = 5
)

// Dialer, unless it is nil, is the way to a server in place of the direct one and of any proxy.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Client returns a client that accepts the certificates that the settings allow, and stays on one server.
func Client(settings scenarios.TLS, dial Dialer) (*http.Client, error) {
	config, err := tlsConfig(settings)
	if err != nil {
		return nil, err
	}

	if dial != nil {
		return newClient(&http.Transport{DialContext: dial, TLSClientConfig: config}), nil
	}

	return newClient(&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}), nil
}

// BMCClient is [Client] for a BMC. It passes over the environment's proxy, which
// leads out of the site, and also speaks to firmware that has only RSA key exchange.
func BMCClient(settings scenarios.TLS, dial Dialer) (*http.Client, error) {
	config, err := tlsConfig(settings)
	if err != nil {
		return nil, err
	}

	// Go puts the list in its own order, with RSA key exchange last.
	config.CipherSuites = []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA, tls.TLS_RSA_WITH_AES_128_CBC_SHA256,
	}
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}

	return newClient(&http.Transport{DialContext: dial, TLSClientConfig: config}), nil
}

func tlsConfig(settings scenarios.TLS) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: settings.Insecure || settings.Fingerprint != ""}
	if settings.CA != "" {
		pem, err := os.ReadFile(settings.CA)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca: expected PEM certificates in %s, found none", settings.CA)
		}
	}
	if settings.Fingerprint != "" {
		pinned, err := settings.Pinned()
		if err != nil {
			return nil, err
		}
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if shown := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(shown[:], pinned) {
				return wait.Final(fmt.Errorf("expected the certificate with the fingerprint %x, found %x", pinned, shown))
			}
			return nil
		}
	}

	return config, nil
}

func newClient(transport *http.Transport) *http.Client {
	transport.DisableKeepAlives = true

	return &http.Client{Timeout: requestLimit, Transport: transport, CheckRedirect: stayOnServer}
}

func stayOnServer(next *http.Request, before []*http.Request) error {
	first := before[0].URL
	leaves := next.URL.Host != first.Host || next.URL.Scheme != first.Scheme

	if leaves || len(before) > mostRedirects {
		return wait.Final(fmt.Errorf("it redirects to %s, where no login is sent", next.URL.Redacted()))
	}

	return nil
}

// Explain makes a refused certificate a final error that says how to accept it.
func Explain(err error) error {
	// Only a main package can allow these, and crypto/tls keeps just the text of the error.
	if err != nil && strings.Contains(err.Error(), "negative serial number") {
		return wait.Final(fmt.Errorf("%w; set GODEBUG=x509negativeserial=1 to accept it", err))
	}

	refused, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	return wait.Final(fmt.Errorf("%w; give its authority as ca, or if this is the right certificate, `fingerprint: %x`",
		refused.Err, sha256.Sum256(refused.UnverifiedCertificates[0].Raw)))
}
