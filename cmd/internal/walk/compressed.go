package walk

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/seatrial/seatrial/cmd/internal/xz"
)

// largestWindow bounds the memory that a stream can ask for. It is enough for xz -9 and zstd --long.
const largestWindow = 128 << 20

type decompressor func(io.Reader) (io.ReadCloser, error)

// decompressorOf returns nil for a stream that is not compressed.
func decompressorOf(head []byte) decompressor {
	startsWith := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }

	switch {
	case startsWith("\x1f\x8b\x08"):
		return openGzip
	case startsWith(xz.Magic):
		return openXZ
	case startsWith("\x28\xb5\x2f\xfd"), startsWith("\x50\x2a\x4d\x18"): // pzstd starts with a frame of its own
		return openZstd
	case startsWith("BZh") && bytes.HasPrefix(head[min(4, len(head)):], []byte("1AY&SY")):
		return func(stream io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(stream)), nil }
	default:
		return nil
	}
}

// paddedGzip allows zeros after a member, as gzip does. BSD's tar writes them to a pipe.
type paddedGzip struct {
	*gzip.Reader
	source *bufio.Reader
}

func openGzip(stream io.Reader) (io.ReadCloser, error) {
	source := bufio.NewReader(stream)

	member, err := gzip.NewReader(source)
	if err != nil {
		return nil, err
	}

	member.Multistream(false)

	return paddedGzip{member, source}, nil
}

func (p paddedGzip) Read(into []byte) (int, error) {
	for {
		n, err := p.Reader.Read(into)
		if !errors.Is(err, io.EOF) {
			return n, err
		}

		if n > 0 {
			return n, nil
		}

		if err := p.nextMember(); err != nil {
			return 0, err
		}
	}
}

func (p paddedGzip) nextMember() error {
	for {
		next, err := p.source.Peek(1)
		if err != nil {
			return err
		}

		if next[0] != 0 {
			break
		}

		_, _ = p.source.Discard(1) // it is in the buffer
	}

	err := p.Reset(p.source)
	p.Multistream(false)

	return err
}

func openXZ(stream io.Reader) (io.ReadCloser, error) {
	return io.NopCloser(xz.NewReader(stream, largestWindow)), nil
}

func openZstd(stream io.Reader) (io.ReadCloser, error) {
	// With more than one, the decoder would read ahead on a goroutine of its own.
	reader, err := zstd.NewReader(stream, zstd.WithDecoderMaxWindow(largestWindow), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}

	return reader.IOReadCloser(), nil
}
