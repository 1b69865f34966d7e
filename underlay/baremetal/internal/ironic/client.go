// Package ironic has OpenStack Ironic image and power a machine. It never
// undeploys or deletes a node, since that would start the cleaning of its disks.
package ironic

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/trust"
)

const (
	// microversion is Stein's. It has automated_clean and protected.
	microversion   = "1.48"
	defaultTimeout = 2 * time.Minute
	longestPause   = 2 * time.Second
)

// Machine is a host as its Ironic knows it.
type Machine struct {
	host    scenarios.Host
	api     *gophercloud.ServiceClient
	allowed func() error
	// tokenWorked is set once Ironic has accepted the current token of Keystone's.
	tokenWorked bool
}

// New returns the host's machine. allowed is asked before each change.
func New(host scenarios.Host, allowed func() error, dial trust.Dialer) (*Machine, error) {
	settings := host.Ironic
	web, err := trust.Client(settings.TLS, dial)
	if err != nil {
		return nil, fmt.Errorf("ironic.%w", err)
	}
	api := &gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: *web, TokenID: settings.Token},
		Endpoint:       strings.TrimSuffix(strings.TrimRight(settings.URL, "/"), "/v1") + "/v1/",
		Type:           "baremetal", Microversion: microversion,
	}
	if settings.User != "" && settings.Keystone.URL == "" {
		api.MoreHeaders = map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(settings.User+":"+settings.Password))}
	}
	return &Machine{host: host, api: api, allowed: allowed}, nil
}

func (m *Machine) timeout() time.Duration {
	if m.host.BMC == nil {
		return defaultTimeout
	}
	return cmp.Or(m.host.BMC.Timeout, defaultTimeout)
}

func (m *Machine) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the Ironic at %s: %w", m.host.Ironic.URL, err)
}

// read tries a request until it is answered.
func (m *Machine) read(ctx context.Context, request func(context.Context) error) error {
	return m.persist(ctx, request, func(code int) bool { return code == 0 || code >= http.StatusInternalServerError })
}

// change tries again only where Ironic has said that it did nothing: the node is locked, or no worker is free.
func (m *Machine) change(ctx context.Context, request func(context.Context) error) error {
	return m.persist(ctx, func(ctx context.Context) error {
		if err := m.allowed(); err != nil {
			return wait.Final(err)
		}
		return request(ctx)
	}, func(code int) bool { return code == http.StatusConflict || code == http.StatusServiceUnavailable })
}

func (m *Machine) persist(ctx context.Context, request func(context.Context) error, passing func(code int) bool) error {
	bounded, cancel := context.WithTimeout(ctx, m.timeout())
	defer cancel()
	err := wait.Until(bounded, longestPause, func() error {
		if err := m.ensureToken(bounded); err != nil {
			return err
		}

		err := trust.Explain(request(bounded))
		if m.dropExpiredToken(err) {
			return errors.New("it refused the token")
		}

		refusal, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
		if answered {
			err = &apiError{code: refusal.Actual, fault: faultOf(refusal.Body), login: m.host.Ironic}
		}
		if err != nil && (!passing(refusal.Actual) || strings.Contains(err.Error(), "already exists")) {
			return wait.Final(err)
		}
		return err
	})
	if err != nil && !wait.IsFinal(err) && ctx.Err() == nil {
		return fmt.Errorf("%w (tried for %s)", err, plain.Duration(m.timeout()))
	}
	return err
}

type apiError struct {
	code  int
	fault string
	login scenarios.Ironic
}

func (e *apiError) Error() string {
	switch e.code {
	case http.StatusUnauthorized:
		return refusedLogin(e.login)
	case http.StatusNotAcceptable:
		return fmt.Sprintf("expected API version %s or later: %s", microversion, e.fault)
	default:
		return fmt.Sprintf("%d %s: %s", e.code, http.StatusText(e.code), e.fault)
	}
}

// faultOf reads Ironic's error, which is JSON within a JSON string.
func faultOf(body []byte) string {
	var outer struct {
		Message string `json:"error_message"`
	}
	var inner struct {
		Fault string `json:"faultstring"`
	}
	if json.Unmarshal(body, &outer) == nil {
		_ = json.Unmarshal([]byte(outer.Message), &inner) // the whole body will do
	}
	return fmt.Sprintf("%.1000s", strings.TrimSpace(cmp.Or(inner.Fault, outer.Message, string(body))))
}
