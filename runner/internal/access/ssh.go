package access

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/seatrial/seatrial/internal/halfclose"
	"github.com/seatrial/seatrial/internal/wait"
)

const (
	loginGrace = time.Minute
	// acceptPause is for when the process is out of descriptors, which passes.
	acceptPause = 50 * time.Millisecond
)

// serveSSH gives each host a port. That leaves the user's name to mean what it always does, and
// keeps the shared connections of ssh and Ansible apart from those of a lab with the same names.
func (g *gateway) serveSSH() error {
	config, err := g.makeKeys()
	if err != nil {
		return err
	}

	ports := map[string]int{}

	for _, host := range g.spec.Hosts {
		listener, err := g.listen()
		if err != nil {
			return err
		}

		ports[host.Name] = listener.Addr().(*net.TCPAddr).Port

		g.serving.Go(func() { g.accept(listener, config, host.Name) })
	}

	routes := routesOf(g.spec.Hosts, ports)

	inventory, err := inventoryOf(g.spec, routes)
	if err != nil {
		return err
	}

	return errors.Join(g.write(sshConfigFile, sshConfigOf(g.spec, routes)), g.write(inventoryFile, inventory))
}

// makeKeys writes the client's key and known_hosts, and returns the server that goes with them.
func (g *gateway) makeKeys() (*ssh.ServerConfig, error) {
	_, hostKey, err := newKey()
	if err != nil {
		return nil, err
	}

	private, userKey, err := newKey()
	if err != nil {
		return nil, err
	}

	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, err
	}

	config := &ssh.ServerConfig{
		ServerVersion: "SSH-2.0-seatrial-gateway",
		// A tool may offer the user's own keys first.
		MaxAuthTries: -1,
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !bytes.Equal(key.Marshal(), userKey.PublicKey().Marshal()) {
				return nil, errors.New("not the gateway's key")
			}

			return &ssh.Permissions{}, nil
		},
	}
	config.AddHostKey(hostKey)

	// ssh looks the alias up. A library that knows no alias looks up the address, with any port.
	knownHost := append([]byte(hostKeyAlias+",["+loopback+"]:* "), ssh.MarshalAuthorizedKey(hostKey.PublicKey())...)

	return config, errors.Join(g.write(keyFile, pem.EncodeToMemory(block)), g.write(knownHostsFile, knownHost))
}

func newKey() (ed25519.PrivateKey, ssh.Signer, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}

	signer, err := ssh.NewSignerFromKey(private)

	return private, signer, err
}

func (g *gateway) accept(listener net.Listener, config *ssh.ServerConfig, host string) {
	for g.open.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			_ = wait.Sleep(g.open, acceptPause)

			continue
		}

		g.serving.Go(func() { g.serveConnection(conn, config, host) })
	}
}

func (g *gateway) serveConnection(conn net.Conn, config *ssh.ServerConfig, host string) {
	ctx, hangUp := context.WithCancel(g.open)
	defer hangUp()

	context.AfterFunc(ctx, func() { _ = conn.Close() })

	_ = conn.SetDeadline(time.Now().Add(loginGrace))

	secured, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}

	_ = conn.SetDeadline(time.Time{})

	go ssh.DiscardRequests(requests)

	// A connection that comes later is told why it gets no session.
	if g.unrivalled.Err() == nil {
		defer context.AfterFunc(g.unrivalled, hangUp)()
	}

	user := secured.User()
	if user == anyUser {
		user = ""
	}

	for opening := range channels {
		switch opening.ChannelType() {
		case "session":
			g.serving.Go(func() { (&session{gateway: g, host: host, user: user}).serve(ctx, opening) })
		case "direct-tcpip":
			g.serving.Go(func() { g.forward(ctx, opening, host) })
		default:
			_ = opening.Reject(ssh.UnknownChannelType, "unknown channel type")
		}
	}
}

// forward serves `ssh -L`, `-D` and `-W` (RFC 4254, section 7.2).
func (g *gateway) forward(ctx context.Context, opening ssh.NewChannel, from string) {
	conn, err := g.dial(ctx, from, opening.ExtraData())
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, g.explain(err).Error())

		return
	}
	defer conn.Close()

	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()

	go func() {
		_, _ = io.Copy(conn, channel)
		_ = halfclose.Write(conn)
	}()

	go func() {
		ssh.DiscardRequests(requests) // until the tool closes the channel

		_ = conn.Close()
	}()

	_, _ = io.Copy(channel, conn) // either end sees that it has ended
}

func (g *gateway) dial(ctx context.Context, from string, request []byte) (net.Conn, error) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}

	if err := ssh.Unmarshal(request, &to); err != nil {
		return nil, err
	}

	host, err := g.host(ctx, from)
	if err != nil {
		return nil, err
	}

	return host.Dial(ctx, net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
}
