package bmc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/wait"
)

// On every iDRAC but an iDRAC9 from firmware 6.0, the target Cd is the physical drive. The
// virtual one is chosen by importing a configuration profile. That choice does not show in the
// system's Boot, so any loaded drive counts as an override, and ejecting it is the withdrawal.

const firstStandardIDRAC = 6

// dellProfile has no white space between its elements, which the import would refuse.
const dellProfile = `<SystemConfiguration><Component FQDD="%s">` +
	`<Attribute Name="ServerBoot.1#BootOnce">Enabled</Attribute>` +
	`<Attribute Name="ServerBoot.1#FirstBootDevice">VCD-DVD</Attribute>` +
	`</Component></SystemConfiguration>`

// idrac is a Dell system's manager.
type idrac struct {
	ID              string `json:"Id"`
	Model           string
	FirmwareVersion string
	Actions         struct{ Oem map[string]json.RawMessage }
}

// dellManager returns the system's iDRAC if that needs a profile, and nil for any other BMC.
func (s *system) dellManager(resource systemResource) (*idrac, error) {
	if !resource.madeBy("dell") || len(resource.Links.ManagedBy) == 0 {
		return nil, nil
	}

	manager := &idrac{}
	if _, err := s.get(resource.Links.ManagedBy[0].Path, manager); err != nil {
		return nil, err
	}

	if leadingNumber(manager.FirmwareVersion, ".") >= firstStandardIDRAC {
		return nil, nil
	}

	return manager, nil
}

// leadingNumber returns the number before the separator, or 0.
func leadingNumber(text, separator string) int {
	digits, _, _ := strings.Cut(text, separator)
	number, _ := strconv.Atoi(digits)

	return number
}

func (s *system) dellMayBootMedia(resource systemResource) (bool, error) {
	manager, err := s.dellManager(resource)
	if manager == nil {
		return false, err
	}

	return s.hasMedia()
}

func (s *system) setDellMediaBoot(ctx context.Context, state bootState, manager *idrac) error {
	action, err := manager.importAction()
	if err != nil {
		return err
	}

	if state.override().device != usual {
		err := s.patchBoot(ctx, "withdrawing the boot override", state, bootProperties{enabledProperty: "Disabled"})
		if err != nil {
			return err
		}
	}

	// iDRAC10, of the server generation 17G, takes a list.
	var target any = "ALL"
	if leadingNumber(manager.Model, "G") >= 17 {
		target = []string{"ALL"}
	}

	return s.post(ctx, "choosing the virtual drive", action, map[string]any{
		"ShareParameters": map[string]any{"Target": target},
		"ImportBuffer":    fmt.Sprintf(dellProfile, html.EscapeString(manager.ID)),
	})
}

// importAction finds the action by the end of its name, which may start with a schema's version.
func (m *idrac) importAction() (string, error) {
	for name, body := range m.Actions.Oem {
		if !strings.HasSuffix(name, "#OemManager.ImportSystemConfiguration") {
			continue
		}

		var action struct{ Target string }
		err := json.Unmarshal(body, &action)

		return action.Target, err
	}

	return "", wait.Final(errors.New("expected this iDRAC to have ImportSystemConfiguration, which it needs to boot virtual media; found none"))
}
