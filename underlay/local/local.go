// Package local is the driver whose hosts are this machine, each with a working folder.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/filename"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
	"github.com/seatrial/seatrial/underlay/internal/localproc"
)

// New returns the driver.
func New() underlay.Driver { return driver{} }

type driver struct{}

func folder(site underlay.Site, host scenarios.Host) string {
	return filepath.Join(site.Dir, filename.Safe(host.Name))
}

func (driver) Connect(site underlay.Site, host scenarios.Host) (underlay.Transport, error) {
	return transport{dir: folder(site, host)}, nil
}

func (driver) Ready(context.Context) error { return nil }

func (driver) Up(_ context.Context, site underlay.Site) error {
	for _, host := range site.Hosts {
		if err := os.MkdirAll(folder(site, host), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (driver) Alive(_ context.Context, site underlay.Site) error {
	for _, host := range site.Hosts {
		if _, err := os.Stat(folder(site, host)); err != nil {
			return fmt.Errorf("the working folder of %s is gone: %w", host.Name, err)
		}
	}
	return nil
}

func (driver) Down(_ context.Context, site underlay.Site) error {
	// Steps may leave folders that their owner cannot write, as Go's module cache is.
	_ = filepath.WalkDir(site.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what matters
		}
		return nil
	})
	var errs []error
	for _, host := range site.Hosts {
		errs = append(errs, os.RemoveAll(folder(site, host)))
	}
	return errors.Join(errs...)
}

type transport struct{ dir string }

func (t transport) Start(_ context.Context, request underlay.Request) (underlay.Process, error) {
	if request.SFTP {
		return startSFTP(t.dir)
	}

	process, err := localproc.Start(localproc.Request{
		Command: request.Command, Dir: t.dir, Stderr: request.Stderr, Terminal: (*localproc.Terminal)(request.Terminal),
	})
	if err != nil {
		return nil, err
	}

	return process, nil
}

func (transport) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w to %s: %w", underlay.ErrDialRefused, address, err)
	}
	return conn, nil
}

func (transport) Reset()       {}
func (transport) Close() error { return nil }
