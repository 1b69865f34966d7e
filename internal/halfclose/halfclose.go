// Package halfclose ends one direction of a connection.
package halfclose

import (
	"errors"
	"net"
)

// Write tells the far end that no more will be written, and leaves its answer to be read.
func Write(conn net.Conn) error {
	if half, can := conn.(interface{ CloseWrite() error }); can {
		return half.CloseWrite()
	}

	return errors.ErrUnsupported
}
