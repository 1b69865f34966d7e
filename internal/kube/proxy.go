package kube

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const certificateLife = 365 * 24 * time.Hour

// Proxy serves a cluster's API to kubectl and its like. They show it a token of its own, and it shows the cluster the real credentials.
type Proxy struct {
	connect     func(context.Context) (*Client, error)
	admit       func() error
	explain     func(error) error
	certificate tls.Certificate
	token       string

	mu sync.Mutex
	// upstream is nil before the first request, and after its link has failed.
	upstream *upstream
}

// upstream speaks HTTP/1.1, in which exec and port-forward can take a connection over.
type upstream struct {
	http.RoundTripper
	client *Client
	server *url.URL
}

// NewProxy returns a proxy that calls connect when it needs a client, and admit before each request.
// explain gives an error the words that a tool shows.
func NewProxy(connect func(context.Context) (*Client, error), admit func() error, explain func(error) error) (*Proxy, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}

	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "seatrial"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(certificateLife),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA: true, BasicConstraintsValid: true,
	}

	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}

	return &Proxy{
		connect: connect, admit: admit, explain: explain, token: rand.Text(),
		certificate: tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key},
	}, nil
}

// Kubeconfig returns a file with one context of that name, for the proxy at an address of 127.0.0.1.
func (p *Proxy) Kubeconfig(name, address string) ([]byte, error) {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.certificate.Certificate[0]})

	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: p.token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// Serve returns when ctx has ended.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler:           http.HandlerFunc(p.serveRequest),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: requestTimeout,
		ErrorLog:          noLog,
	}

	context.AfterFunc(ctx, func() { _ = server.Close() })

	_ = server.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{p.certificate}, MinVersion: tls.VersionTLS12}))

	p.mu.Lock()
	last := p.upstream
	p.mu.Unlock()

	p.drop(last)
}

// noLog keeps a tool that hangs up from being reported on the console.
var noLog = log.New(io.Discard, "", 0)

func (p *Proxy) serveRequest(w http.ResponseWriter, request *http.Request) {
	if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+p.token)) != 1 {
		refuse(w, http.StatusUnauthorized, "seatrial: expected the token of the kubeconfig in KUBECONFIG")

		return
	}

	relay := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.Header.Del("Authorization") },
		Transport:     roundTripper(p.send),
		FlushInterval: -1,
		ErrorLog:      noLog,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, http.StatusBadGateway, p.explain(err).Error())
		},
	}

	relay.ServeHTTP(w, request)
}

// send repeats a request that only reads, since another host may still reach the API.
func (p *Proxy) send(request *http.Request) (*http.Response, error) {
	if err := p.admit(); err != nil {
		return nil, err
	}

	repeats := request.Method == http.MethodGet && request.Header.Get("Upgrade") == ""

	for {
		through, err := p.current(request.Context())
		if err != nil {
			return nil, err
		}

		sent := request.Clone(request.Context())
		(&httputil.ProxyRequest{In: request, Out: sent}).SetURL(through.server)

		response, err := through.RoundTrip(sent)
		if err == nil || request.Context().Err() != nil {
			return response, err
		}

		p.drop(through)

		if !repeats {
			return nil, err
		}

		repeats = false
	}
}

func (p *Proxy) current(ctx context.Context) (*upstream, error) {
	p.mu.Lock()
	defer p.mu.Unlock()

	if p.upstream != nil {
		return p.upstream, nil
	}

	client, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}

	p.upstream, err = newUpstream(client)
	if err != nil {
		client.Close()
	}

	return p.upstream, err
}

func newUpstream(client *Client) (*upstream, error) {
	server, _, err := rest.DefaultServerUrlFor(client.config)
	if err != nil {
		return nil, err
	}

	tlsConfig, err := rest.TLSConfigFor(client.config)
	if err != nil {
		return nil, err
	}

	authenticated, err := rest.HTTPWrappersForConfig(client.config, &http.Transport{
		DialContext: client.transport.DialContext, Proxy: client.transport.Proxy,
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: pingTimeout, MaxIdleConnsPerHost: 16,
	})
	if err != nil {
		return nil, err
	}

	return &upstream{RoundTripper: authenticated, client: client, server: server}, nil
}

func (p *Proxy) drop(failed *upstream) {
	p.mu.Lock()
	defer p.mu.Unlock()

	if failed != nil && p.upstream == failed {
		failed.client.Close()

		p.upstream = nil
	}
}

// refuse answers as an API server does, so that tools show the message.
func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)

	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"},
		Status:   metav1.StatusFailure, Code: int32(code), Message: message,
	})
}
