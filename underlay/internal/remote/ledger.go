package remote

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/jsonl"
)

// lockPatience covers another run that is just ending this one's commands.
const lockPatience = 2 * time.Minute

// placement says where and when a job was sent. It is written before the request.
type placement struct {
	Host   string `json:"host,omitempty"`
	ID     string `json:"id,omitempty"`
	Spool  string `json:"spool,omitempty"`
	BootID string `json:"boot_id,omitempty"`
	// Split means that the error output has a file of its own.
	Split bool `json:"split,omitempty"`
	// Marked means that the script prints a start mark. Those of the first release do not.
	Marked bool `json:"marked,omitempty"`
}

// ledgerLine is a line of a ledger: its first, a placement, or a list of hosts whose spools are gone.
type ledgerLine struct {
	Token string `json:"token,omitempty"`
	// Locked means that the run holds a lock on the file while it lives. The first release does not.
	Locked bool `json:"locked,omitempty"`
	placement
	Tidied []string `json:"tidied,omitempty"`
}

// Ledger knows the jobs that a run has sent. It is safe for concurrent use.
type Ledger struct {
	// token makes the run's names on hosts unguessable, and the same after a resume.
	token   string
	locked  bool
	resumed bool
	// earlier holds, by host and id, the last placement of what earlier processes sent.
	earlier map[string]map[string]placement
	// lastSpools holds the spool that each host got last, unless it is gone.
	lastSpools map[string]string

	mu sync.Mutex
	// file is nil where no later process will ask.
	file  *jsonl.File[ledgerLine]
	lines int
	// counter is a file beside the ledger that holds lines, so that a lost end shows.
	counter *os.File
	lock    *flock.Flock
}

// NewLedger returns a ledger that is not stored.
func NewLedger() *Ledger {
	return &Ledger{token: rand.Text(), earlier: map[string]map[string]placement{}, lastSpools: map[string]string{}}
}

// OpenLedger reads a ledger, or creates it with its first line. The file is
// only appended to, and is locked until Close, which tells others that its run lives.
func OpenLedger(path string) (*Ledger, error) {
	l := NewLedger()

	if err := l.open(path); err != nil {
		return nil, errors.Join(err, l.Close())
	}

	return l, nil
}

func (l *Ledger) open(path string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()

	l.lock = flock.New(path)
	if _, err := l.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("%s is held by another process: %w", path, err)
	}

	l.file, err = jsonl.Open(path, 0o600, l.apply)
	if err != nil {
		return err
	}

	l.counter, err = os.OpenFile(path+".count", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}

	counted, err := io.ReadAll(l.counter)
	if err != nil {
		return err
	}

	// A new counter is empty, and a ledger of the first release has none.
	written, _ := strconv.Atoi(strings.TrimSpace(string(counted)))
	if l.lines < written {
		return fmt.Errorf("%s is damaged: expected %d lines, found %d; without them a command could run twice", path, written, l.lines)
	}

	if l.resumed {
		return nil
	}

	return l.append(ledgerLine{Token: l.token, Locked: true})
}

// apply takes in a line that an earlier process wrote.
func (l *Ledger) apply(line ledgerLine) error {
	l.lines++

	switch {
	case line.Token != "":
		l.token = line.Token
		l.locked = line.Locked
		l.resumed = true
	case !l.resumed:
		return errors.New("expected the run's token in the first line")
	case line.ID != "":
		if l.earlier[line.Host] == nil {
			l.earlier[line.Host] = map[string]placement{}
		}

		l.earlier[line.Host][line.ID] = line.placement
		l.lastSpools[line.Host] = line.Spool
	}

	for _, host := range line.Tidied {
		delete(l.lastSpools, host)
	}

	return nil
}

// Resumed reports whether an earlier process began the ledger.
func (l *Ledger) Resumed() bool { return l.resumed }

// NoteTidied records that these hosts hold nothing of the run, so nobody need log in to look.
func (l *Ledger) NoteTidied(hosts []string) error {
	if len(hosts) == 0 {
		return nil
	}

	return l.append(ledgerLine{Tidied: hosts})
}

func (l *Ledger) record(p placement) error {
	if err := l.append(ledgerLine{placement: p}); err != nil {
		return fmt.Errorf("recording the command before it starts: %w", err)
	}

	return nil
}

func (l *Ledger) append(line ledgerLine) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.file == nil {
		return nil
	}

	if err := l.file.Append(line); err != nil {
		return err
	}

	l.lines++
	_, err := l.counter.WriteAt(fmt.Appendf(nil, "%12d\n", l.lines), 0)

	return err
}

// Close puts the ledger on disk and unlocks it. It can be repeated.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()

	var errs []error
	if l.file != nil {
		errs = append(errs, l.file.Close())
	}

	if l.counter != nil {
		errs = append(errs, l.counter.Close())
	}

	if l.lock != nil {
		errs = append(errs, l.lock.Close())
	}

	l.file = nil
	l.counter = nil

	return errors.Join(errs...)
}

// derive returns a name that only this run can know, and that is the same after a resume.
func (l *Ledger) derive(words ...string) string {
	sum := sha256.Sum256([]byte(l.token + "\x00" + strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:12])
}
