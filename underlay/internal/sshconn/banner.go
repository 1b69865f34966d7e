package sshconn

import (
	"fmt"
	"sync"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/internal/tail"
)

// longestBanner keeps the end, since a reason for a refusal follows any legal notice.
const longestBanner = 512

// banners holds what a server says during a login. A handshake that was given up may still add to it.
type banners struct {
	mu   sync.Mutex
	text *tail.Buffer
}

func newBanners() *banners { return &banners{text: tail.New(longestBanner)} }

func (b *banners) add(message string) error {
	b.mu.Lock()
	defer b.mu.Unlock()

	_, err := fmt.Fprintln(b.text, message)

	return err
}

// explain adds the server's words to a failed login's error.
func (b *banners) explain(err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()

	said := plain.Line(b.text.String(), longestBanner)
	if said == "" {
		return err
	}

	return fmt.Errorf("%w; the server said: %s", err, said)
}
