package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/captured"
	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/steps"
)

const (
	largestBody = 8 << 20
	// quotedBody is the longest answer that a mismatch shows. A longer one is
	// logged, not cut, since half of a secret would escape masking.
	quotedBody = 200
	loggedBody = 16 << 10
)

var httpKind = steps.Kind{
	Key:       "http",
	Sentences: httpSentences,
	Check:     true,
	Doc: `Waits until a URL gives the right answer, as each host sees it.

By default that is any 2xx status. A redirect is an answer like any other unless
` + "`follow`" + ` is set. The request is repeated until it passes, whatever its method. A failure
gives the last mismatch, and the log has the last answer's text.

The connection is made through the host's SSH server, and the host resolves the name. So
it needs no curl, but its sshd must allow TCP forwarding. No proxy is used. Certificates
are verified against this machine's authorities, or against ` + "`ca`" + `.`,
	Example: `- http: http://localhost:10248/healthz
  hosts: all
- http:
    url: https://192.0.2.10:6443/readyz
    body: ^ok$
    ca: pki/ca.crt
    headers: {Authorization: {env: API_AUTHORIZATION}}
  hosts: "role:compute"
- http: {url: "https://192.0.2.10:5000/v3/users", status: [401, 403], insecure: true}
  hosts: "role:control"`,
	New: func() steps.Action {
		return &httpCheck{Body: pattern.NotGiven, Method: http.MethodGet, RequestTimeout: 10 * time.Second}
	},
}

var (
	httpToken    = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	secretHeader = regexp.MustCompile(`(?i)authorization|cookie|token|secret|password|api-?key`)
)

type httpCheck struct {
	URL            string            `yaml:"url" short:"true" required:"true" doc:"An http or https URL."`
	Status         []int             `yaml:"status" doc:"The status codes that pass. Default: any 2xx."`
	Body           pattern.Optional  `yaml:"body" doc:"A regular expression that the answer's first 8 MiB must match; ^ and $ match at each line."`
	Method         string            `yaml:"method" doc:"The request's method (GET)."`
	Headers        map[string]string `yaml:"headers" as:"value" doc:"The request's headers. A value may be {env: NAME} or {file: PATH}. Credentials are masked."`
	Data           string            `yaml:"data" as:"value" doc:"The request's body."`
	Follow         bool              `yaml:"follow" doc:"Follow up to 10 redirects. Headers are not passed on to another server."`
	RequestTimeout time.Duration     `yaml:"request_timeout" min:"1" doc:"How long the connection, and then the answer, may take (10s)."`
	CA             string            `yaml:"ca" as:"path" doc:"A local PEM file of the only authorities to trust."`
	Cert           string            `yaml:"cert" as:"path" doc:"A local PEM file with a client certificate."`
	Key            string            `yaml:"key" as:"path" doc:"The certificate's key. Default: in the same file."`
	ServerName     string            `yaml:"server_name" doc:"The name that the server's certificate must have. Default: the URL's."`
	Insecure       bool              `yaml:"insecure" doc:"Accept any certificate."`
}

func (*httpCheck) Scope() steps.Scope { return steps.EachHost }

func (c *httpCheck) Summary() string { return "Wait for " + c.shownURL() }

var userInfo = regexp.MustCompile(`//[^/]*@`)

func (c *httpCheck) shownURL() string { return userInfo.ReplaceAllString(c.URL, "//") }

func (c *httpCheck) Review(r steps.Review) {
	if _, err := c.parseURL(); err != nil && !captured.In(c.URL) {
		r.Errorf("http.url", "%v", err)
	}
	c.reviewBody(r)
	if !httpToken.MatchString(c.Method) && !captured.In(c.Method) {
		r.Errorf("http.method", "expected a method such as GET, found %q", c.Method)
	}
	for _, status := range c.Status {
		if status < 100 || status > 599 {
			r.Errorf("http.status", "expected a status from 100 to 599, found %d", status)
		}
	}
	for name := range c.Headers {
		if !httpToken.MatchString(name) {
			r.Errorf("http.headers", "%q cannot name a header", name)
		}
	}
	c.reviewTLS(r)
}

func (c *httpCheck) reviewBody(r steps.Review) {
	if c.Body == pattern.NotGiven {
		return
	}

	compiled, err := c.pattern()
	switch {
	case c.Body != "" && strings.EqualFold(c.Method, http.MethodHead):
		r.Errorf("http.body", "the answer to HEAD has no body to match")
	case captured.In(c.Body.String()):
	case err != nil:
		r.Errorf("http.body", "%v", err)
	case pattern.MatchesAnything(compiled):
		r.Advisef("http.body", "body: %q matches any answer, even an empty one", c.Body.String())
	}
}

func (c *httpCheck) parseURL() (*url.URL, error) {
	parsed, err := url.Parse(c.URL)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, fmt.Errorf("expected a URL such as http://host:port/path, found %q", c.shownURL())
	}
	return parsed, nil
}

func (c *httpCheck) pattern() (*regexp.Regexp, error) {
	if _, err := regexp.Compile(c.Body.String()); err != nil {
		return nil, err
	}

	return regexp.Compile("(?m)" + c.Body.String())
}

func (c *httpCheck) Run(ctx context.Context, env *steps.Env) error {
	target, urlErr := c.parseURL()
	pattern, patternErr := c.pattern()
	secure, tlsErr := c.tlsConfig()
	if err := errors.Join(urlErr, patternErr, tlsErr); err != nil {
		return err
	}
	c.maskCredentials(target, env.Mask)
	var unquoted []byte
	err := await(ctx, env, c.shownURL(), func() error {
		response, body, err := c.ask(ctx, env.Hosts[0], secure)
		if err != nil {
			return err
		}
		if unquoted = nil; len(body) > quotedBody && len(body) <= loggedBody {
			unquoted = body
		}
		return c.judge(response, body, pattern)
	})
	if err != nil && unquoted != nil {
		fmt.Fprintf(env.Log, "the last answer:\n%s\n", unquoted)
	}
	return err
}

func (c *httpCheck) maskCredentials(target *url.URL, mask func(string)) {
	if password, _ := target.User.Password(); password != "" {
		mask(password)
	}
	for name, value := range c.Headers {
		// The last word is the secret also in "Bearer TOKEN".
		if words := strings.Fields(value); len(words) > 0 && secretHeader.MatchString(name) {
			mask(words[len(words)-1])
		}
	}
}

// answer is what is judged of a response, beside its body.
type answer struct {
	status   int
	location string
}

func read(response *http.Response) (answer, []byte, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, largestBody))
	return answer{response.StatusCode, response.Header.Get("Location")}, body, err
}

func (c *httpCheck) judge(got answer, body []byte, pattern *regexp.Regexp) error {
	text := strings.Join(strings.Fields(string(body)), " ")
	if len(body) > quotedBody {
		text = fmt.Sprintf("%d bytes", len(body))
	} else if text == "" {
		text = "an empty body"
	}
	expected, passes := "2xx", got.status/100 == 2
	if len(c.Status) > 0 {
		expected, passes = strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Status), "[]"), " ", " or "), slices.Contains(c.Status, got.status)
	}
	switch {
	case !passes && got.location != "":
		return fmt.Errorf("expected status %s, found %d, a redirect to %s; follow: true follows it", expected, got.status, got.location)
	case !passes:
		return fmt.Errorf("expected status %s, found %d: %s", expected, got.status, text)
	case !pattern.Match(body):
		return fmt.Errorf("expected a body that matches `%s`, found: %s", c.Body.String(), text)
	}
	return nil
}
