package underlay

import (
	"context"
	"net"

	"github.com/seatrial/seatrial/internal/halfclose"
)

// fenced is a transport that sends nothing once allowed gives an error, also over what is open already.
type fenced struct {
	Transport
	allowed func() error
}

func (f fenced) Start(ctx context.Context, request Request) (Process, error) {
	if err := f.allowed(); err != nil {
		return nil, err
	}
	process, err := f.Transport.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	return fencedProcess{process, f.allowed}, nil
}

func (f fenced) Dial(ctx context.Context, address string) (net.Conn, error) {
	if err := f.allowed(); err != nil {
		return nil, err
	}
	conn, err := f.Transport.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return fencedConn{conn, f.allowed}, nil
}

type fencedProcess struct {
	Process
	allowed func() error
}

func (f fencedProcess) Write(p []byte) (int, error) {
	if err := f.allowed(); err != nil {
		return 0, err
	}
	return f.Process.Write(p)
}

type fencedConn struct {
	net.Conn
	allowed func() error
}

func (f fencedConn) Write(p []byte) (int, error) {
	if err := f.allowed(); err != nil {
		return 0, err
	}
	return f.Conn.Write(p)
}

func (f fencedConn) CloseWrite() error { return halfclose.Write(f.Conn) }
