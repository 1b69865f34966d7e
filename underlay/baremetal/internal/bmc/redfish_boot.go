package bmc

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// The properties of a system's Boot.
const (
	enabledProperty = "BootSourceOverrideEnabled"
	targetProperty  = "BootSourceOverrideTarget"
	modeProperty    = "BootSourceOverrideMode"
)

var (
	redfishModes     = map[string]string{"uefi": "UEFI", "bios": "Legacy"}
	installerTargets = []string{"Cd", "UsbCd", "Usb", "Floppy", "UefiHttp", "RemoteDrive"}
)

// bootProperties is a Boot object. Which properties it has matters as well as their values.
type bootProperties map[string]any

func (p bootProperties) text(name string) string {
	value, _ := p[name].(string)

	return value
}

func (p bootProperties) allowsTarget(target string) bool {
	allowed, _ := p[targetProperty+"@Redfish.AllowableValues"].([]any)

	return slices.Contains(allowed, any(target))
}

// bootState is a system's boot settings, from both places that can hold them.
type bootState struct {
	systemResource
	// pending is the Boot of the system's settings object, if it has one. Changes to these properties go there.
	pending bootProperties
}

func (s *system) bootState() (bootState, error) {
	resource, err := s.read()
	path := resource.Settings.SettingsObject.Path
	if err != nil || path == "" {
		return bootState{systemResource: resource}, err
	}

	var settings struct{ Boot bootProperties }
	_, err = s.get(path, &settings)
	if refusedWith(err, http.StatusNotFound) {
		err = nil
	}

	return bootState{systemResource: resource, pending: settings.Boot}, err
}

// next returns the properties as they will be once the pending ones apply.
func (b bootState) next() bootProperties {
	merged := bootProperties{}
	maps.Copy(merged, b.Boot)

	for name, value := range b.pending {
		if value != nil {
			merged[name] = value
		}
	}

	return merged
}

// target returns the system's word for a device.
func (b bootState) target(device Device) string {
	// Supermicro lists both Cd and UsbCd. Only one model has its virtual drive as Cd.
	onUSB := b.madeBy("supermicro") && b.Boot.allowsTarget("UsbCd") && !strings.EqualFold(b.Model, "ARS-111GL-NHR")

	switch {
	case device == PXE:
		return "Pxe"
	case device == Disk:
		return "Hdd"
	case onUSB:
		return "UsbCd"
	default:
		return "Cd"
	}
}

func (b bootState) overrideIn(properties bootProperties) override {
	enabled := properties.text(enabledProperty)
	target := properties.text(targetProperty)
	if enabled == "Disabled" || target == "None" || target == "" {
		return override{device: usual}
	}

	found := override{device: Device(target), lasting: enabled != "Once"}
	if slices.Contains(installerTargets, target) {
		found.device = otherInstaller
	}

	for _, device := range []Device{PXE, Disk, CD} {
		if b.target(device) == target {
			found.device = device
		}
	}

	return found
}

// override prefers the dangerous answer where the pending and the current settings differ.
func (b bootState) override() override {
	next := b.overrideIn(b.next())
	current := b.overrideIn(b.Boot)

	if !next.canInstall() && (current.canInstall() || next.device == usual) {
		return current
	}

	return next
}

// request returns the properties that set an override. It repeats no current value unless the
// maker demands that: iLO refuses a repeated mode, and iDRAC spends an extra boot on it.
func (b bootState) request(enabled, target, firmware string) bootProperties {
	now := b.next()
	wantsAll := b.madeBy("ami", "american megatrends", "asrockrack", "asrock rack")
	request := bootProperties{targetProperty: target}

	if wantsAll || b.madeBy("supermicro") || enabled != now.text(enabledProperty) {
		request[enabledProperty] = enabled
	}

	currentMode := now.text(modeProperty)
	mode := cmp.Or(redfishModes[firmware], currentMode)
	if wantsAll {
		request[modeProperty] = cmp.Or(mode, "UEFI")
	} else if currentMode != "" && mode != currentMode {
		request[modeProperty] = mode
	}

	return request
}

func (s *system) boot(context.Context) (override, error) {
	state, err := s.bootState()
	if err != nil {
		return override{}, err
	}

	found := state.override()
	if found.canInstall() {
		return found, nil
	}

	mayBootMedia, err := s.dellMayBootMedia(state.systemResource)
	if mayBootMedia {
		return override{device: CD}, err
	}

	return found, err
}

func (s *system) setBoot(ctx context.Context, device Device) error {
	state, err := s.bootState()
	if err != nil {
		return err
	}

	dell, err := s.dellManager(state.systemResource)
	switch {
	case err != nil:
		return err
	case dell != nil && device == CD:
		return s.setDellMediaBoot(ctx, state, dell)
	case dell != nil:
		if err := s.eject(ctx); err != nil {
			return err
		}
	}

	request := state.request("Once", state.target(device), s.firmware)

	return s.patchBoot(ctx, "setting the boot device", state, request)
}

func (s *system) withdraw(ctx context.Context, way withdrawal) error {
	const doing = "withdrawing the boot override"

	state, err := s.bootState()
	if err != nil {
		return err
	}

	mayBootMedia, err := s.dellMayBootMedia(state.systemResource)
	if err == nil && mayBootMedia {
		err = s.eject(ctx)
	}
	if err != nil {
		return err
	}

	request := bootProperties{enabledProperty: "Disabled"}
	switch way {
	case nameNoDevice:
		request = state.request("Disabled", "None", "")
	case nameDisk:
		request = state.request("Once", state.target(Disk), "")
	}

	err = s.patchBoot(ctx, doing, state, request)

	// The override may have left the settings object for the system already.
	_, wentToSettings := state.pending[targetProperty]
	if wentToSettings && state.overrideIn(state.Boot).canInstall() {
		state.pending = nil
		direct := s.patchBoot(ctx, doing, state, request)
		if direct == nil {
			return nil
		}
	}

	return err
}

// patchBoot sends each property to the resource that holds it.
func (s *system) patchBoot(ctx context.Context, doing string, state bootState, request bootProperties) error {
	byPath := map[string]bootProperties{}
	for name, value := range request {
		path := s.path
		if _, pending := state.pending[name]; pending {
			path = state.Settings.SettingsObject.Path
		}

		if byPath[path] == nil {
			byPath[path] = bootProperties{}
		}
		byPath[path][name] = value
	}

	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if err := s.patch(ctx, doing, path, map[string]any{"Boot": byPath[path]}); err != nil {
			return err
		}
	}

	return nil
}
