// Package smallfile reads a user's file whole, up to a limit.
package smallfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Read returns the file's content. The limit also holds for pipes and devices.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(content)) > limit {
		return nil, fmt.Errorf("the file is larger than %d MiB", limit>>20)
	}
	return content, err
}

// EncodingError is a line that is not text.
type EncodingError struct {
	Line int
	Byte byte
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("expected UTF-8 text, found the byte 0x%02x", e.Byte)
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns the file as UTF-8 with plain newlines and no byte order mark.
func Text(path string, limit int64) (string, error) {
	content, err := Read(path, limit)
	if err != nil {
		return "", err
	}

	return Decode(content)
}

// Decode is [Text] for a file that has been read.
func Decode(content []byte) (string, error) {
	var err error
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		content, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(content)
	}
	if err != nil {
		return "", err
	}
	text := newlines.Replace(strings.TrimPrefix(string(content), "\uFEFF"))
	for at, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return "", &EncodingError{Line: 1 + strings.Count(text[:at], "\n"), Byte: text[at]}
		}
	}
	return text, nil
}
