package journal_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/runner/internal/journal"
)

const secret = "hunter22-hunter22"

// eachText visits every string that a value can hold, after making one of each list and pointer that is missing.
func eachText(value reflect.Value, path string, visit func(path string, text reflect.Value)) {
	switch value.Kind() {
	case reflect.String:
		visit(path, value)
	case reflect.Pointer:
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}

		eachText(value.Elem(), path, visit)
	case reflect.Slice:
		if value.Len() == 0 {
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		}

		eachText(value.Index(0), path, visit)
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); field.IsExported() {
				eachText(value.Field(i), value.Type().Name()+"."+field.Name, visit)
			}
		}
	default: // maps hold only labels, and names of hosts and steps
	}
}

// A new field fails this test until it is masked, or is listed as one that holds no text of the user's.
func TestEveryFieldIsMaskedOrIdentifiesSomething(t *testing.T) {
	secrets := &mask.Set{}
	secrets.Add(secret)

	var event events.Event

	eachText(reflect.ValueOf(&event).Elem(), "", func(_ string, text reflect.Value) { text.SetString(secret) })

	masked := journal.Masked(event, secrets)
	unmasked := map[string]bool{}

	eachText(reflect.ValueOf(&masked).Elem(), "", func(path string, text reflect.Value) {
		if text.String() != mask.Hidden {
			unmasked[path] = true
		}
	})

	for path := range strings.FieldsSeq(`
		Event.Type Event.Step Event.Host Event.Status Event.Hosts Event.Steps Event.Log Event.Batches Event.Caveats Event.Excuse
		TestCase.Status TestCase.Host Artifacts.Host Artifacts.Folder
		Run.ID Run.Program Run.Scenario Run.Underlay Run.Drivers Run.File Run.FileDigest Run.Reset Run.Reopen Lab.Name Lab.ID
		Planned.ID Planned.Key Planned.Phase Planned.Kind Planned.Fingerprint Planned.Digest Planned.Selection Planned.Conditions
		Case.ID Machine.Name Machine.Is Machine.Driver Evidence.File Monitor.Fingerprint`) {
		assert.True(t, unmasked[path], "%s identifies something, and must stay as it is", path)
		delete(unmasked, path)
	}

	assert.Empty(t, unmasked)

	eachText(reflect.ValueOf(&event).Elem(), "", func(path string, text reflect.Value) {
		assert.Equal(t, secret, text.String(), "%s of the caller's own event was changed", path)
	})
}

// slow takes nothing until it is released.
type slow struct {
	released chan struct{}
	messages []string
	output   bytes.Buffer
	closed   bool
}

func (*slow) Recall(events.Event) {}

func (s *slow) Show(event events.Event) {
	<-s.released

	s.messages = append(s.messages, event.Message)
}

func (s *slow) Write(p []byte) (int, error) { return s.output.Write(p) }

func (s *slow) Close() error {
	s.closed = true

	return nil
}

func TestAnObserverThatFallsBehindMissesNothing(t *testing.T) {
	dir := t.TempDir()
	observer := &slow{released: make(chan struct{})}
	feed := journal.NewFeed(observer, func(string) io.WriteCloser { return observer })

	log, err := journal.Open(dir, feed)
	require.NoError(t, err)

	log.Secrets = &mask.Set{}
	log.Append(events.Event{Type: events.RunStarted, Run: &events.Run{Version: events.Version}})

	path := filepath.Join(dir, "logs", "one.log")
	require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("x"), 5000), 0o644))

	tail := feed.Tail("one", path)
	want := []string{""}

	for i := range 5000 {
		want = append(want, strconv.Itoa(i))

		tail.Grew(1)
		log.Notice("", "", strconv.Itoa(i))
	}

	tail.Close()

	_, err = journal.Open(dir, feed)
	require.ErrorContains(t, err, "another seatrial is running")
	require.NoError(t, log.Close())

	close(observer.released)
	feed.Flush()

	assert.Equal(t, want, observer.messages)
	assert.Equal(t, 5000, observer.output.Len())
	assert.True(t, observer.closed)
}
