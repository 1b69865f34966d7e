package sshconn

import (
	"net"

	"golang.org/x/sys/unix"
)

// acknowledge has the kernel acknowledge now what it would in 40 ms. Where that fails, it is only slower.
func acknowledge(conn net.Conn) {
	tcp, isDirect := conn.(*net.TCPConn)
	if !isDirect {
		return
	}

	raw, err := tcp.SyscallConn()
	if err != nil {
		return
	}

	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
}
