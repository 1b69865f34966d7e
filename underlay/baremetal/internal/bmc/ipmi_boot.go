package bmc

import (
	"context"
	"errors"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/types"
)

// supermicroUEFIDisk is the byte 0x24, which the standard gives to remote media.
const supermicroUEFIDisk = types.BootDeviceSelectorForceRemoteMedia

var ipmiSelectors = map[Device]types.BootDeviceSelector{
	PXE:  types.BootDeviceSelectorForcePXE,
	Disk: types.BootDeviceSelectorForceHardDrive,
	CD:   types.BootDeviceSelectorForceCDROM,
}

var ipmiDevices = map[types.BootDeviceSelector]Device{
	types.BootDeviceSelectorNoOverride:        usual,
	types.BootDeviceSelectorForcePXE:          PXE,
	types.BootDeviceSelectorForceHardDrive:    Disk,
	types.BootDeviceSelectorForceCDROM:        CD,
	types.BootDeviceSelectorForceFloppy:       otherInstaller,
	types.BootDeviceSelectorForceRemoteFloppy: otherInstaller,
	types.BootDeviceSelectorForceRemoteCDROM:  otherInstaller,
	types.BootDeviceSelectorForceRemoteMedia:  otherInstaller,
}

func (i *ipmi) bootFlags(ctx context.Context) (types.BootOptionParam_BootFlags, error) {
	var flags types.BootOptionParam_BootFlags
	err := i.client.GetSystemBootOptionsParamFor(ctx, &flags)

	return flags, explainIPMI("reading the boot device", err)
}

// boot passes over the flags' valid bit, which some BMCs leave clear for an override that they obey.
func (i *ipmi) boot(ctx context.Context) (override, error) {
	flags, err := i.bootFlags(ctx)
	if err != nil {
		return override{}, err
	}

	device, known := ipmiDevices[flags.BootDeviceSelector]
	if !known {
		device = Device(flags.BootDeviceSelector.String())
	}

	if flags.BootDeviceSelector == supermicroUEFIDisk {
		supermicro, err := i.isSupermicro(ctx)
		if err != nil {
			return override{}, err
		}
		if supermicro {
			device = Disk
		}
	}

	return override{device: device, lasting: flags.Persist}, nil
}

func (i *ipmi) setBoot(ctx context.Context, device Device) error {
	mode, err := i.bootMode(ctx)
	if err != nil {
		return err
	}

	selector := ipmiSelectors[device]
	if device == Disk && mode == types.BIOSBootTypeEFI {
		supermicro, err := i.isSupermicro(ctx)
		if err != nil {
			return err
		}
		if supermicro {
			selector = supermicroUEFIDisk
		}
	}

	err = i.client.SetBootDevice(ctx, selector, mode, false)

	return explainIPMI("setting the boot device", err)
}

func (i *ipmi) withdraw(ctx context.Context, way withdrawal) error {
	if way == nameDisk {
		return i.setBoot(ctx, Disk)
	}

	mode, err := i.bootMode(ctx)
	if err != nil {
		return err
	}

	flags := &types.BootOptionParam_BootFlags{BootFlagsValid: way == nameNoDevice, BIOSBootType: mode}
	err = i.client.SetSystemBootOptionsParamFor(ctx, flags)

	return explainIPMI("withdrawing the boot override", err)
}

// bootMode is the host's firmware, or else the mode that the BMC shows. Each request must name one.
func (i *ipmi) bootMode(ctx context.Context) (types.BIOSBootType, error) {
	if i.firmware != "" {
		return types.BIOSBootType(i.firmware == "uefi"), nil
	}

	flags, err := i.bootFlags(ctx)

	return flags.BIOSBootType, err
}

func (i *ipmi) isSupermicro(ctx context.Context) (bool, error) {
	if i.supermicro != nil {
		return *i.supermicro, nil
	}

	var identity deviceID
	err := i.client.Exchange(ctx, &app.GetDeviceIDRequest{}, &identity)
	err = explainIPMI("reading its manufacturer", err)
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	} else if err != nil {
		return false, err
	}

	maker := identity.manufacturer
	i.supermicro = new(maker == types.OEM_SUPERMICRO || maker == types.OEM_SUPERMICRO_47488)

	return *i.supermicro, nil
}

// deviceID is the one field that we need of Get Device ID. The library's own
// type refuses the whole answer where its optional end is short, as pyghmi's is.
type deviceID struct{ manufacturer uint32 }

const manufacturerOffset = 6

func (d *deviceID) Unpack(data []byte) (err error) {
	d.manufacturer, _, err = types.UnpackUint24L(data, manufacturerOffset)

	return err
}

func (d *deviceID) Format() string { return fmt.Sprint("manufacturer ", d.manufacturer) }
