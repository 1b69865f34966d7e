package bmc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	// The BMC is asked this often whether the console is still on, which also keeps the login.
	consoleCheck = 2 * time.Second
	// Typed keys are sent again this often, and given up after so many tries.
	typingRetry = 500 * time.Millisecond
	typingTries = 4
	// mostKeys fits in a packet of any BMC.
	mostKeys = 32

	// Completion codes of Activate Payload, and the status bit of a console that is being switched off.
	payloadInUse     = 0x80
	payloadDisabled  = 0x81
	payloadLimit     = 0x82
	cannotEncrypt    = 0x83
	statusDeactivate = 0x10
)

var (
	// ErrConsoleInUse means that another login has the machine's one console.
	ErrConsoleInUse = errors.New("somebody else has its console")
	// ErrNoConsole means that the BMC does not offer serial over LAN to this login.
	ErrNoConsole = errors.New("it offers no serial console over IPMI")

	errConsoleEnded = errors.New("it has ended the console")
)

// Console is a login that has a machine's serial port.
//
// The library's own stream asks for output with empty packets, which a BMC need
// not answer. This one listens, as section 15 of IPMI 2.0 has it.
type Console struct {
	client *client.Client
	socket *sharedSocket

	// received is the number of the last packet of output, and taken how much of it was written.
	received uint8
	taken    int
	// sent is the number of the last packet of keys, and unaccepted what the BMC has yet to take of it.
	sent       uint8
	unaccepted []byte
	tries      int
}

// OpenConsole makes one try, and never takes the console from another login.
func (b *BMC) OpenConsole(ctx context.Context) (*Console, error) {
	console, err := b.openConsole(ctx)
	if err != nil {
		return nil, fmt.Errorf("BMC %s: %w", b, err)
	}

	return console, nil
}

func (b *BMC) openConsole(ctx context.Context) (*Console, error) {
	if b.endpoint.Protocol != "ipmi" {
		return nil, wait.Final(ErrNoConsole)
	}

	if err := b.allowed(); err != nil {
		return nil, wait.Final(err)
	}

	dialer := &socketDialer{}

	login, err := connectIPMI(ctx, b.endpoint, b.settings, dialer)
	if err != nil {
		return nil, err
	}

	console := &Console{client: login, socket: dialer.last}

	if err := console.activate(ctx); err != nil {
		console.Close()
		return nil, err
	}

	return console, nil
}

func (c *Console) activate(ctx context.Context) error {
	request := &transport.ActivatePayloadRequest{PayloadType: types.PayloadTypeSOL, PayloadInstance: 1, EnableEncryption: true, EnableAuthentication: true}

	_, err := c.client.ActivatePayload(ctx, request)
	if completionCode(err) == cannotEncrypt {
		request.EnableEncryption = false
		_, err = c.client.ActivatePayload(ctx, request)
	}

	switch completionCode(err) {
	case payloadInUse, payloadLimit:
		return ErrConsoleInUse
	case payloadDisabled, unknownCommand, invalidField, lacksPrivilege:
		return wait.Final(ErrNoConsole)
	default:
		return explainIPMI("opening the console", err)
	}
}

func completionCode(err error) types.CompletionCode {
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok {
		return refusal.CompletionCode()
	}

	return 0
}

// Close ends the login, and with it the console. Deactivating could end that of somebody who has taken it since.
func (c *Console) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), logoutLimit)
	defer cancel()

	_ = c.client.Close(ctx) // the BMC drops an idle login itself
}

// Relay copies the machine's output, and sends it the keys, until ctx or the console ends. keys may be nil.
func (c *Console) Relay(ctx context.Context, keys <-chan []byte, output io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	go func() { cancel(c.watch(ctx)) }()

	retry := time.NewTicker(typingRetry)
	defer retry.Stop()

	for {
		// One packet of keys is under way at a time.
		waitingKeys := keys
		if len(c.unaccepted) > 0 {
			waitingKeys = nil
		}

		var err error

		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case packet := <-c.socket.console:
			err = c.receive(ctx, packet, output)
		case c.unaccepted = <-waitingKeys:
			err = c.sendKeys(ctx)
		case <-retry.C:
			err = c.repeatKeys(ctx)
		}

		if err != nil {
			return err
		}
	}
}

// watch returns when the console is gone, as after a restart of the BMC, or with some of them a power cycle.
func (c *Console) watch(ctx context.Context) error {
	for wait.Sleep(ctx, consoleCheck) == nil {
		status, err := c.client.GetPayloadActivationStatus(ctx, types.PayloadTypeSOL)

		switch {
		case completionCode(err) != 0:
			// It does not tell, but it has answered.
		case err != nil:
			return explainIPMI("reading the console", err)
		case !status.Instance01Activated:
			return errConsoleEnded
		}
	}

	return nil
}

func (c *Console) receive(ctx context.Context, raw []byte, output io.Writer) error {
	var packet types.SOLPayloadResponse

	isSound := c.client.ParseRmcpResponse(ctx, raw, types.CommandSOLPayload, &packet) == nil
	if !isSound {
		return nil // the BMC sends again what we do not acknowledge
	}

	if err := c.takeOutput(ctx, packet.SOLPayloadPacket, output); err != nil {
		return err
	}

	if packet.ControlByte&statusDeactivate != 0 {
		return errConsoleEnded
	}

	isProgress := len(c.unaccepted) > 0 && packet.AckedSequenceNumber == c.sent && packet.AcceptedCharacterCount > 0
	if !isProgress {
		return nil
	}

	c.unaccepted = c.unaccepted[min(int(packet.AcceptedCharacterCount), len(c.unaccepted)):]

	return c.sendKeys(ctx)
}

// takeOutput knows a packet that comes again, which may have grown meanwhile.
func (c *Console) takeOutput(ctx context.Context, packet types.SOLPayloadPacket, output io.Writer) error {
	if packet.SequenceNumber == 0 {
		return nil
	}

	if packet.SequenceNumber != c.received {
		c.received = packet.SequenceNumber
		c.taken = 0
	}

	data := packet.CharacterData

	if len(data) > c.taken {
		if _, err := output.Write(data[c.taken:]); err != nil {
			return err
		}

		c.taken = len(data)
	}

	return c.send(ctx, types.SOLPayloadPacket{AckedSequenceNumber: c.received, AcceptedCharacterCount: uint8(min(len(data), 255))})
}

func (c *Console) sendKeys(ctx context.Context) error {
	c.sent = c.sent%15 + 1
	c.tries = 0

	return c.repeatKeys(ctx)
}

// repeatKeys drops keys that a machine does not take, as when it is off.
func (c *Console) repeatKeys(ctx context.Context) error {
	if c.tries == typingTries {
		c.unaccepted = nil
	}

	if len(c.unaccepted) == 0 {
		return nil
	}

	c.tries++

	return c.send(ctx, types.SOLPayloadPacket{SequenceNumber: c.sent, CharacterData: c.unaccepted[:min(len(c.unaccepted), mostKeys)]})
}

func (c *Console) send(ctx context.Context, packet types.SOLPayloadPacket) error {
	message, err := c.client.BuildRmcpRequest(ctx, &types.SOLPayloadRequest{SOLPayloadPacket: packet})
	if err != nil {
		return err
	}

	_, err = c.socket.Write(message.Pack())

	return err
}
