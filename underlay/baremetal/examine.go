package baremetal

import (
	"context"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/probe"
)

// Examine implements [underlay.Examiner].
func (d *driver) Examine(ctx context.Context, site underlay.Site) []underlay.Finding {
	var looks []func() underlay.Finding
	var images []string
	for _, host := range site.Hosts {
		if host.Provision == scenarios.ProvisionIronic {
			looks = append(looks, func() underlay.Finding { return d.examineIronic(ctx, site, host) })
		} else {
			looks = append(looks, func() underlay.Finding { return d.examineBMC(ctx, site, host) })
		}
		image := map[string]string{scenarios.ProvisionIronic: host.Image, scenarios.ProvisionMedia: host.Media}[host.Provision]
		if image != "" && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	for _, image := range images {
		looks = append(looks, func() underlay.Finding { return probe.Image(ctx, image, false) })
	}
	found := make([]underlay.Finding, len(looks))
	var group sync.WaitGroup
	for i, look := range looks {
		group.Go(func() { found[i] = look() })
	}
	group.Wait()
	return found
}

func (d *driver) examineBMC(ctx context.Context, site underlay.Site, host scenarios.Host) underlay.Finding {
	finding, on := underlay.Finding{What: "power of " + host.Name, Detail: "it is on", Host: host.Name}, false
	controller, err := d.bmcOf(site, host)
	if err == nil {
		on, err = controller.Powered(ctx)
	}
	if err == nil && host.Provision == scenarios.ProvisionMedia {
		err = controller.CanBootMedia(ctx)
	}
	switch finding.Err = err; {
	case err == nil && !on:
		finding.Detail, finding.NoLogin = "it is off", host.Name
	case host.Reimages():
		finding.Detail, finding.NoLogin = "it will be reimaged", host.Name
	}
	finding.Detail += modeAdvice(host)

	return finding
}

// examineIronic leaves the BMC to Ironic, which may be alone in reaching it.
func (d *driver) examineIronic(ctx context.Context, site underlay.Site, host scenarios.Host) underlay.Finding {
	finding := underlay.Finding{What: "imaging of " + host.Name, NoLogin: host.Name, Host: host.Name}
	machine, err := d.ironicOf(site, host)
	if err == nil {
		finding.Detail, err = machine.Examine(ctx)
	}
	if err == nil {
		_, err = configDrive(site, host, newInstance(site, host))
	}
	finding.Err = err
	return finding
}
