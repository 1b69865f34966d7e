// Package lease lets runs take turns on machines. A store only swaps one record
// for another; who may do so is decided here, alike for every store.
package lease

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Record is the state of one lease. The zero Record is a lease that nobody ever took.
type Record struct {
	// Name is the machine's.
	Name string `json:"name"`
	// Holder is for people, and empty once the lease is given back.
	Holder string `json:"holder,omitempty"`
	// Token names the process that renews the lease. A reservation has none.
	Token string `json:"token,omitempty"`
	// Lab is the id of the lab that had the machine last. It stays when the lease is given back.
	Lab      string    `json:"lab,omitempty"`
	Acquired time.Time `json:"acquired,omitzero"`
	Renewed  time.Time `json:"renewed,omitzero"`
	Seconds  int32     `json:"seconds,omitempty"`
	// Board is set only in the one record that holds a [Board].
	Board string `json:"board,omitempty"`
}

// Expires returns when the lease is free unless it is renewed.
func (r Record) Expires() time.Time { return r.Renewed.Add(time.Duration(r.Seconds) * time.Second) }

// Held reports whether anyone has the lease now.
func (r Record) Held() bool { return r.Holder != "" && time.Now().Before(r.Expires()) }

func (r Record) lasting(d time.Duration) Record {
	r.Renewed, r.Seconds = time.Now().UTC(), int32((min(d, longest)+time.Second-1)/time.Second)
	return r
}

// longest keeps a lease's seconds within Kubernetes's 32 bits.
const longest = 10 * 365 * 24 * time.Hour

// Store keeps records.
type Store interface {
	Get(ctx context.Context, name string) (Record, error)
	// Update stores what change makes of the record, as one step. change may be
	// called again, and its error leaves the record as it is.
	Update(ctx context.Context, name string, change func(Record) (Record, error)) error
}

// HeldError names who has a lease.
type HeldError struct{ Record }

const timeLayout = "2006-01-02 15:04:05 MST"

func (e *HeldError) Error() string {
	if e.Token == "" {
		return fmt.Sprintf("reserved by %s until %s", e.Holder, e.Expires().Local().Format(timeLayout))
	}
	return fmt.Sprintf("leased by %s since %s", e.Holder, e.Acquired.Local().Format(timeLayout))
}

var errNotOurs = errors.New("it is no longer ours")

var notInKey = regexp.MustCompile(`[^a-z0-9]+`)

// key is a name that suits both a file and a Kubernetes object.
func key(name string) string {
	sum := sha256.Sum256([]byte(name))
	readable := notInKey.ReplaceAllString(strings.ToLower(name), "-")
	return fmt.Sprintf("seatrial-%s-%x", strings.Trim(readable[:min(len(readable), 40)], "-"), sum[:6])
}
