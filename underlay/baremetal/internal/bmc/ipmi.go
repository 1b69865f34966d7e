package bmc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
)

var privileges = map[string]types.PrivilegeLevel{
	"": types.PrivilegeLevelAdministrator, "administrator": types.PrivilegeLevelAdministrator,
	"operator": types.PrivilegeLevelOperator, "user": types.PrivilegeLevelUser,
}

type ipmi struct {
	client   *client.Client
	firmware string
	// supermicro is nil until the BMC has been asked for its maker.
	supermicro *bool
}

func logInIPMI(ctx context.Context, at scenarios.Endpoint, settings scenarios.BMC, firmware string) (session, error) {
	login, err := connectIPMI(ctx, at, settings, nil)
	if err != nil {
		return nil, err
	}

	return &ipmi{client: login, firmware: firmware}, nil
}

// connectIPMI makes its own socket where dialer is nil.
func connectIPMI(ctx context.Context, at scenarios.Endpoint, settings scenarios.BMC, dialer *socketDialer) (*client.Client, error) {
	if len(settings.User) > 16 || len(settings.Password) > 20 {
		return nil, wait.Final(errors.New("IPMI takes a user of at most 16 bytes and a password of at most 20"))
	}
	// Asking which suites a BMC has takes seconds, and nearly each has one of these.
	suites := []int{3, 17}
	if settings.CipherSuite != 0 {
		suites = []int{settings.CipherSuite}
	}
	host := at.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	var err error
	for _, suite := range suites {
		var c *client.Client
		if c, err = client.NewClient(host, at.Port, settings.User, settings.Password); err != nil {
			return nil, wait.Final(err)
		}
		c.WithCipherSuiteID(types.CipherSuiteID(suite)).WithMaxPrivilegeLevel(privileges[settings.Privilege])
		if dialer != nil {
			c.WithUDPProxy(dialer)
		}
		if err = c.Connect(ctx); err == nil {
			return c, nil
		}
		// This frees the socket, and waits for no answer.
		ended, end := context.WithCancel(ctx)
		end()
		_ = c.Close(ended)
		if !strings.Contains(err.Error(), "Open Session") {
			break
		}
	}
	return nil, explainLogin(err, settings, suites)
}

// explainLogin goes by the library's text, since it wraps none of these errors. A
// refused login is final: more tries would lock the account. Its text holds hashes of the password.
func explainLogin(err error, settings scenarios.BMC, suites []int) error {
	text := err.Error()
	has := func(words string) bool { return strings.Contains(strings.ToLower(text), words) }
	switch {
	case has("ipmi lan:"):
		return errors.New("it does not answer")
	case has("insufficient resources"):
		return errors.New("it has no room for another login")
	case has("open session"):
		return wait.Final(fmt.Errorf("it takes no login with cipher_suite %v at this privilege", suites))
	case has("rakp"):
		return wait.Final(fmt.Errorf("it refused the user %q: the name, the password or the privilege is wrong", settings.User))
	case has("privilege"):
		return wait.Final(fmt.Errorf("it refused the user %q this privilege; try `privilege: operator`", settings.User))
	default:
		return err
	}
}

func (i *ipmi) power(ctx context.Context) (string, error) {
	status, err := i.client.GetChassisStatus(ctx)
	switch {
	case err != nil:
		return "", explainIPMI("reading the power state", err)
	case status.PowerIsOn:
		return on, nil
	default:
		return off, nil
	}
}

func (i *ipmi) setPower(ctx context.Context, state string) error {
	control := chassis.ChassisControlPowerDown
	if state == on {
		control = chassis.ChassisControlPowerUp
	}
	_, err := i.client.ChassisControl(ctx, control)
	return explainIPMI("powering "+state, err)
}

func (i *ipmi) logOut(ctx context.Context) { _ = i.client.Close(ctx) } // the BMC drops an idle login itself

// Completion codes, from table 5-2 of IPMI 2.0.
const (
	unknownParameter = 0x80
	unknownCommand   = 0xc1
	invalidField     = 0xcc
	lacksPrivilege   = 0xd4
)

func explainIPMI(doing string, err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok {
		switch refusal.CompletionCode() {
		case lacksPrivilege:
			return wait.Final(fmt.Errorf("%s needs a higher privilege", doing))
		case unknownParameter, unknownCommand, invalidField:
			return wait.Final(fmt.Errorf("%s: %w", doing, errors.ErrUnsupported))
		}
	} else if strings.Contains(err.Error(), "IPMI LAN:") {
		return fmt.Errorf("%s: it does not answer", doing)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
