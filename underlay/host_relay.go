package underlay

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	loginShell = `exec "$SHELL" -l`

	findSFTPServer = `exec sh -c 'for dir in /usr/lib/openssh /usr/libexec/openssh /usr/lib/ssh /usr/libexec; do ` +
		`[ -x $dir/sftp-server ] && exec $dir/sftp-server; done; echo "the host has no sftp-server" >&2; exit 127'`

	longestLoginName = 256
)

// Relay does what `ssh user@host command` does, for a tool that speaks to the host itself, and returns the
// exit code. The command is attached, is sent once, and has its bytes passed on as they are. With no
// command it is the login shell. A user other than "" must be the one that the lab logs in as.
// Relay does not wait for a read of input that blocks.
func (h *Host) Relay(ctx context.Context, user string, request Request, input io.Reader, output io.Writer) (int, error) {
	process, err := h.startOnce(ctx, user, request)
	if err != nil {
		return 0, err
	}
	defer process.Close()

	unwatch := context.AfterFunc(ctx, func() { _ = process.Close() })
	defer unwatch()

	go func() {
		_, _ = io.Copy(process, input) // the command need not read it all
		_ = process.CloseWrite()
	}()

	if _, err := io.Copy(output, process); err != nil {
		return 0, fmt.Errorf("%s: %w", h.Name, err)
	}

	code, err := process.Wait()
	if err != nil {
		return 0, fmt.Errorf("%s: %w", h.Name, err)
	}

	return code, nil
}

func (h *Host) startOnce(ctx context.Context, user string, request Request) (Process, error) {
	h.noticePowerOn()

	// This waits for the host and replaces a dead link, so that the command itself need not be tried twice.
	if err := h.Reach(ctx); err != nil {
		return nil, err
	}

	if err := h.checkUser(ctx, user); err != nil {
		return nil, err
	}

	switch {
	case request.SFTP:
		request.Command = findSFTPServer
	case request.Command == "":
		request.Command = loginShell
	}

	process, err := h.transport.Start(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Name, err)
	}

	return process, nil
}

// noticePowerOn is for a process that works beside the one that switches the power.
func (h *Host) noticePowerOn() {
	if !h.Off() {
		return
	}

	stored, err := h.lab.store.load(h.lab.State().Name)
	if err == nil && !slices.Contains(stored.Off, h.Name) {
		h.startAfresh(false)
	}
}

func (h *Host) checkUser(ctx context.Context, user string) error {
	if user == "" || user == h.SSH.User {
		return nil
	}

	login, err := h.askLoginName(ctx)
	if err != nil {
		return err
	}

	if user != login {
		return fmt.Errorf("expected the user %s, as whom the lab logs in to %s, found %.40q; become another with sudo", login, h.Name, user)
	}

	return nil
}

// askLoginName asks the host, since the name may come from ssh_config or from the driver.
func (h *Host) askLoginName(ctx context.Context) (string, error) {
	if known := h.loginName.Load(); known != nil {
		return *known, nil
	}

	process, err := h.remote.Open(ctx, "id -un")
	if err != nil {
		return "", err
	}
	defer process.Close()

	said, err := io.ReadAll(io.LimitReader(process, longestLoginName))
	if err != nil {
		return "", &UnreachableError{Host: h.Name, Err: err}
	}

	if _, err := process.Wait(); err != nil {
		return "", err
	}

	name := strings.TrimSpace(string(said))
	h.loginName.Store(&name)

	return name, nil
}
