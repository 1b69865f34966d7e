package bmc

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish/redfish"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/trust"
)

// resetTypes are the ways to each state, the best first.
var resetTypes = map[string][]redfish.ResetType{
	on:  {redfish.OnResetType, redfish.ForceOnResetType, redfish.PushPowerButtonResetType},
	off: {redfish.ForceOffResetType, redfish.PushPowerButtonResetType, redfish.GracefulShutdownResetType},
}

// system is a login to one ComputerSystem.
type system struct {
	*service
	path, firmware string
}

type systemResource struct {
	PowerState          string
	Manufacturer, Model string
	Boot                bootProperties
	Settings            struct{ SettingsObject link } `json:"@Redfish.Settings"`

	Actions struct {
		Reset struct {
			Target  string              `json:"target"`
			Allowed []redfish.ResetType `json:"ResetType@Redfish.AllowableValues"`
			Info    string              `json:"@Redfish.ActionInfo"`
		} `json:"#ComputerSystem.Reset"`
	}
	Status                          condition
	MemorySummary, ProcessorSummary struct{ Status condition }
	LogServices                     link

	VirtualMedia link
	Links        struct{ ManagedBy []link }
}

// madeBy reports whether the manufacturer's name starts with one of these words, which are in lower case.
func (r systemResource) madeBy(makers ...string) bool {
	name := strings.ToLower(r.Manufacturer) + " "

	return slices.ContainsFunc(makers, func(maker string) bool { return strings.HasPrefix(name, maker+" ") })
}

func logInRedfish(ctx context.Context, at scenarios.Endpoint, settings scenarios.BMC, firmware string, dial trust.Dialer) (session, error) {
	service, err := openService(ctx, at, settings, dial)
	if err != nil {
		return nil, err
	}
	return &system{service: service, path: at.System, firmware: firmware}, nil
}

// read finds the system on its first call. It never guesses among several.
func (s *system) read() (resource systemResource, err error) {
	if !strings.HasPrefix(s.path, "/") {
		members, err := s.members("/redfish/v1/Systems")
		if err != nil {
			return resource, err
		}
		var ids []string
		for _, member := range members {
			ids = append(ids, path.Base(member.Path))
		}
		switch at := slices.Index(ids, s.path); {
		case at >= 0 || s.path == "" && len(ids) == 1:
			s.path = pathOf(members[max(at, 0)].Path)
		case s.path == "":
			return resource, wait.Final(fmt.Errorf("expected one system, found %q; name this machine's as bmc.system", ids))
		default:
			return resource, wait.Final(fmt.Errorf("expected the system %q, found %q", s.path, ids))
		}
	}
	_, err = s.get(s.path, &resource)
	return resource, err
}

func (s *system) power(context.Context) (string, error) {
	resource, err := s.read()
	return strings.ToLower(resource.PowerState), err
}

func (s *system) setPower(ctx context.Context, state string) error {
	resource, err := s.read()
	if err != nil {
		return err
	}
	reset := resource.Actions.Reset
	if reset.Allowed == nil && reset.Info != "" {
		if reset.Allowed, err = s.allowedResets(reset.Info); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(resetTypes[state], func(way redfish.ResetType) bool { return reset.Allowed == nil || slices.Contains(reset.Allowed, way) })
	switch now := strings.ToLower(resource.PowerState); {
	case at < 0 || reset.Target == "":
		return wait.Final(fmt.Errorf("expected one of the reset types %q, found %q", resetTypes[state], reset.Allowed))
	case now == state || now == "powering"+state:
		return nil // a press of the button would now undo it
	}
	return s.post(ctx, "powering "+state, reset.Target, map[string]any{"ResetType": resetTypes[state][at]})
}

func (s *system) allowedResets(actionInfo string) ([]redfish.ResetType, error) {
	var info struct {
		Parameters []struct {
			Name            string
			AllowableValues []redfish.ResetType
		}
	}
	_, err := s.get(actionInfo, &info)
	for _, parameter := range info.Parameters {
		if parameter.Name == "ResetType" {
			return parameter.AllowableValues, nil
		}
	}
	return nil, err
}
