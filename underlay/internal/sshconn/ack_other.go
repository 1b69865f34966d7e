//go:build !linux

package sshconn

import "net"

func acknowledge(net.Conn) {}
