package bmc

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/bougou/go-ipmi/pkg/command/storage"
	"github.com/bougou/go-ipmi/pkg/types"
)

// The ids that stand for the two ends of the event log, and the answer to one that it lacks.
const (
	firstRecord = 0x0000
	lastRecord  = 0xffff
	noSuchData  = 0xcb
)

func (i *ipmi) health(ctx context.Context) ([]Fault, error) {
	status, err := i.client.GetChassisStatus(ctx)
	if err != nil {
		return nil, explainIPMI("reading the chassis", err)
	}

	var faults []Fault

	for _, flag := range []struct {
		set  bool
		text string
	}{
		{status.PowerFault, "a fault of the power supply"},
		{status.PowerOverload, "a power overload"},
		{status.PowerControlFault, "a fault of the power control"},
		{status.CollingFanFault, "a fault of a fan"},
		{status.DriveFault, "a fault of a drive"},
	} {
		if flag.set {
			faults = append(faults, healthFault(flag.text))
		}
	}

	return faults, nil
}

// record is an entry of the event log. Its id is all its bytes, since a log that is cleared uses its numbers again.
type record struct {
	*types.SEL
	id   string
	next uint16
}

// readRecord returns nil where the log has no such entry.
func (i *ipmi) readRecord(ctx context.Context, number uint16) (*record, error) {
	answer := &storage.GetSELEntryResponse{}

	err := i.client.Exchange(ctx, &storage.GetSELEntryRequest{RecordID: number, ReadBytes: 0xff}, answer)
	if completionCode(err) == noSuchData {
		return nil, nil
	}

	if err != nil {
		return nil, explainIPMI("reading the event log", err)
	}

	entry, err := types.ParseSEL(answer.Data)
	if err != nil {
		return nil, fmt.Errorf("record %d of the event log: %w", number, err)
	}

	return &record{SEL: entry, id: hex.EncodeToString(answer.Data), next: answer.NextRecordID}, nil
}

// bookmark reads only the last record, since each takes a request.
func (i *ipmi) bookmark(ctx context.Context) (Bookmark, error) {
	last, err := i.readRecord(ctx, lastRecord)
	if last == nil {
		return Bookmark{}, err
	}

	return Bookmark{Last: last.RecordID, Seen: []string{last.id}}, nil
}

func (i *ipmi) events(ctx context.Context, since Bookmark) ([]Fault, error) {
	number := uint16(firstRecord)

	marked, err := i.readRecord(ctx, since.Last)
	if err != nil {
		return nil, err
	}

	// Otherwise the log was cleared, or has gone round, and all of it is new.
	if marked != nil && slices.Contains(since.Seen, marked.id) {
		number = marked.next
	}

	var faults []Fault

	for read := 0; number != lastRecord && read < mostEntries; read++ {
		entry, err := i.readRecord(ctx, number)
		if entry == nil {
			return faults, err
		}

		if event := entry.Standard; event != nil && isFault(event) {
			text := fmt.Sprintf("%s, sensor %#02x: %s", event.SensorType, uint8(event.SensorNumber), event.EventString())
			faults = append(faults, Fault{Time: event.Timestamp, Text: text, id: entry.id})
		}

		number = entry.next
	}

	return faults, nil
}

// isFault leaves out what is routine, such as a boot, and the end of a fault.
func isFault(event *types.SELStandard) bool {
	severity := event.EventSeverity()

	return event.EventDir == types.EventDirAssertion && severity != types.EventSeverityInfo && severity != types.EventSeverityOK
}
