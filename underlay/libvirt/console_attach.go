package libvirt

import (
	"context"
	"io"

	"github.com/digitalocean/go-libvirt"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

// AttachConsole implements [underlay.Attacher]. The console's log goes on meanwhile.
func (d *driver) AttachConsole(ctx context.Context, site underlay.Site, host scenarios.Host, keys io.Reader, screen io.Writer) error {
	// A person may stay for as long as they like.
	err := d.onLab(ctx, site, 0, func(_ context.Context, s *session) error {
		v, err := s.vm(host.Name)
		if err != nil {
			return err
		}

		attached, err := s.domain(v)
		if err != nil {
			return v.blame(err)
		}

		return v.blame(attached.conn.DomainOpenConsoleBidirectional(attached.Domain, nil, keys, screen, uint32(libvirt.DomainConsoleSafe)))
	})

	if ctx.Err() != nil {
		return nil
	}

	return err
}
