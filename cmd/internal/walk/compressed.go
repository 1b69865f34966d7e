package walk

import (
	"bytes"
	"compress/bzip2"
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
		return func(stream io.Reader) (io.ReadCloser, error) { return gzip.NewReader(stream) }
	case startsWith(xz.Magic):
		return openXZ
	case startsWith("\x28\xb5\x2f\xfd"):
		return openZstd
	case startsWith("BZh") && bytes.HasPrefix(head[min(4, len(head)):], []byte("1AY&SY")):
		return func(stream io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(stream)), nil }
	default:
		return nil
	}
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
