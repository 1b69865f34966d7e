package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/underlay"
)

const mostRedirects = 10

// ask makes one request on a connection of its own, so that it tells how the endpoint is now.
func (c *httpCheck) ask(ctx context.Context, host *underlay.Host, secure *tls.Config) (answer, []byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := &http.Client{CheckRedirect: c.redirect, Transport: &http.Transport{
		TLSClientConfig: secure, DisableKeepAlives: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := dial(ctx, host, address, c.RequestTimeout)
			if err == nil {
				_ = conn.SetDeadline(time.Now().Add(c.RequestTimeout))
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}}
	request, err := c.newRequest(ctx)
	if err != nil {
		return answer{}, nil, wait.Final(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, nil, c.explain(ctx, err)
	}
	defer response.Body.Close()
	got, body, err := read(response)
	// Where only the status counts, an answer that streams without end will do.
	bodyCounts := c.Body.String() != ""
	if err != nil && (bodyCounts || !errors.Is(err, os.ErrDeadlineExceeded)) {
		return got, nil, fmt.Errorf("status %d, but the body broke off: %w", got.status, c.explain(ctx, err))
	}
	return got, body, nil
}

func (c *httpCheck) newRequest(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(c.Method), c.URL, strings.NewReader(c.Data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "seatrial")
	for name, value := range c.Headers {
		if value = strings.TrimSpace(value); strings.ContainsAny(value, "\r\n\x00") {
			return nil, fmt.Errorf("the header %s is more than one line", name)
		}
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}

func (c *httpCheck) redirect(next *http.Request, before []*http.Request) error {
	if !c.Follow {
		return http.ErrUseLastResponse
	}
	if len(before) > mostRedirects {
		return fmt.Errorf("more than %d redirects", mostRedirects)
	}
	if first := before[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		next.Header = http.Header{"User-Agent": {"seatrial"}}
	}
	return nil
}

func (c *httpCheck) explain(ctx context.Context, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case wait.Ended(ctx):
		return errors.New("no answer yet")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("connected, but no whole answer in %s", c.RequestTimeout)
	case unknownAuthority && c.CA == "":
		return fmt.Errorf("%w; give its authority as ca, or set insecure: true", err)
	}
	return err
}

func (c *httpCheck) reviewTLS(r steps.Review) {
	if c.Insecure && c.CA != "" {
		r.Errorf("http.insecure", "insecure would ignore ca; give one of them")
	}
	if c.Key != "" && c.Cert == "" {
		r.Errorf("http.key", "key needs cert")
	}
	for _, file := range [][2]string{{"http.ca", c.CA}, {"http.cert", c.Cert}, {"http.key", c.Key}} {
		if key, path := file[0], file[1]; path != "" && !captured.In(path) {
			r.NeedFile(key, filepath.Dir(path), filepath.Base(path))
		}
	}
}

func (c *httpCheck) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: c.ServerName, InsecureSkipVerify: c.Insecure}
	if c.CA != "" {
		text, err := os.ReadFile(c.CA)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("ca: %s holds no PEM certificate", c.CA)
		}
	}
	if c.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, cmp.Or(c.Key, c.Cert))
		if err != nil {
			return nil, fmt.Errorf("cert %s: %w", c.Cert, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
