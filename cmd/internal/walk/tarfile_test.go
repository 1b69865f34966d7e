package walk

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func drawTar(t *testing.T, random *rand.Rand) []byte {
	t.Helper()

	var packed bytes.Buffer

	writer := tar.NewWriter(&packed)
	types := []byte{tar.TypeReg, tar.TypeReg, tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink, tar.TypeFifo, tar.TypeCont}
	formats := []tar.Format{tar.FormatUnknown, tar.FormatGNU, tar.FormatPAX}
	sizes := []int{0, 1, blockSize - 1, blockSize, 3000, HeadSize + 1}
	depths := []int{0, 1, 14, 15, 30, 60}

	for i := range 1 + random.IntN(12) {
		header := &tar.Header{
			Name:     strings.Repeat("folder/", depths[random.IntN(len(depths))]) + fmt.Sprintf("%02d", i),
			Typeflag: types[random.IntN(len(types))],
			Format:   formats[random.IntN(len(formats))],
		}

		switch header.Typeflag {
		case tar.TypeReg, tar.TypeCont:
			header.Size = int64(sizes[random.IntN(len(sizes))])
		case tar.TypeSymlink, tar.TypeLink:
			header.Linkname = "target"
		}

		require.NoError(t, writer.WriteHeader(header))

		_, err := writer.Write(bytes.Repeat([]byte{byte('a' + i)}, int(header.Size)))
		require.NoError(t, err)
	}

	require.NoError(t, writer.Close())

	return packed.Bytes()
}

// listing reads a part of each entry, or all, or none.
func listing(archive entries) []string {
	var lines []string

	for i := 0; ; i++ {
		header, err := archive.Next()
		if err != nil {
			return append(lines, err.Error())
		}

		content, err := io.ReadAll(io.LimitReader(archive, []int64{1 << 20, 0, 7}[i%3]))
		lines = append(lines, fmt.Sprintf("%c %q %q %d %q %v", header.Typeflag, header.Name, header.Linkname, header.Size, content, err))
	}
}

func TestATarOnDiskReadsAsTheLibraryReadsIt(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		packed := drawTar(t, random)

		switch seed % 3 {
		case 1:
			packed = packed[:random.IntN(len(packed))]
		case 2:
			packed[random.IntN(min(len(packed), 4*blockSize))] ^= 1 << random.IntN(8)
		}

		want := listing(tar.NewReader(newSeeker(bytes.NewReader(packed))))
		got := listing(newTarFile(bytes.NewReader(packed), int64(len(packed))))

		require.Equal(t, want, got, "seed %d", seed)
	}
}
