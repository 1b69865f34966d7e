package ironic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/trust"
)

// ensureToken logs in to Keystone, if there is one and no token is at hand.
func (m *Machine) ensureToken(ctx context.Context) error {
	keystone := m.host.Ironic.Keystone
	if keystone.URL == "" || m.api.Token() != "" {
		return nil
	}

	identity := &gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: m.api.HTTPClient},
		Endpoint:       strings.TrimSuffix(strings.TrimRight(keystone.URL, "/"), "/v3") + "/v3/",
	}

	token, err := tokens.Create(ctx, identity, keystoneLogin(m.host.Ironic)).ExtractTokenID()
	if err == nil && token == "" {
		err = wait.Final(errors.New("expected a token in its answer, found none"))
	}
	if err != nil {
		return fmt.Errorf("its Keystone at %s: %w", keystone.URL, explainKeystone(err))
	}

	m.api.SetToken(token)
	m.tokenWorked = false

	return nil
}

func keystoneLogin(settings scenarios.Ironic) *tokens.AuthOptions {
	keystone := settings.Keystone
	if keystone.ApplicationCredential != "" {
		return &tokens.AuthOptions{
			ApplicationCredentialID:     keystone.ApplicationCredential,
			ApplicationCredentialSecret: settings.Password,
		}
	}

	domain := cmp.Or(keystone.Domain, "Default")
	scope := tokens.Scope{System: true}
	if keystone.Project != "" {
		scope = tokens.Scope{ProjectName: keystone.Project, DomainName: cmp.Or(keystone.ProjectDomain, domain)}
	}

	return &tokens.AuthOptions{Username: settings.User, Password: settings.Password, DomainName: domain, Scope: scope}
}

// explainKeystone makes a refusal final, since more tries would lock the account. Its body may repeat the password.
func explainKeystone(err error) error {
	refusal, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		return trust.Explain(err)
	} else if !answered {
		return wait.Final(err)
	}

	status := fmt.Errorf("%d %s", refusal.Actual, http.StatusText(refusal.Actual))
	switch {
	case refusal.Actual == http.StatusUnauthorized:
		return wait.Final(errors.New("it refused the login; check the user, the password, the domain and the project"))
	case refusal.Actual < http.StatusInternalServerError:
		return wait.Final(status)
	default:
		return status
	}
}

// dropExpiredToken reports whether a request failed for a token that has worked before, and should be made again.
func (m *Machine) dropExpiredToken(err error) bool {
	if m.host.Ironic.Keystone.URL == "" {
		return false
	}

	if !gophercloud.ResponseCodeIs(err, http.StatusUnauthorized) {
		m.tokenWorked = true
		return false
	}

	if m.tokenWorked {
		m.api.SetToken("")
	}

	return m.tokenWorked
}

func refusedLogin(settings scenarios.Ironic) string {
	switch {
	case settings.Keystone.URL != "":
		return "it refused a new token from ironic.keystone"
	case settings.Token != "":
		return "it refused the login: ironic.token is wrong or has expired; with ironic.keystone, tokens are renewed"
	default:
		return "it refused the login; check ironic.user and ironic.password"
	}
}

// maySeeOnlySome reports whether the login may be a project's, to which Ironic lists only that project's nodes.
func maySeeOnlySome(settings scenarios.Ironic) bool {
	return settings.Token != "" || settings.Keystone.Project != "" || settings.Keystone.ApplicationCredential != ""
}
