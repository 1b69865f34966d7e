package output

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"regexp"

	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/internal/plain"
)

// search streams the log as a reader sees it, and also returns its start.
func search(ctx context.Context, path string, wanted *regexp.Regexp) (found bool, start string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, "", err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()

	seen := bufio.NewReader(plain.NewReader(file))
	head, _ := seen.Peek(1000)
	start = string(head)

	found, err = match(wanted, seen)
	if err == nil && !found && pattern.NamesUnseen(wanted) {
		found, err = matchRaw(wanted, file)
	}
	if err != nil {
		return false, start, cmp.Or(context.Cause(ctx), err)
	}

	return found, start, nil
}

func matchRaw(wanted *regexp.Regexp, file *os.File) (bool, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return false, err
	}

	return match(wanted, bufio.NewReader(file))
}

func match(wanted *regexp.Regexp, text *bufio.Reader) (bool, error) {
	if wanted.MatchReader(text) {
		return true, nil
	}

	// MatchReader takes any error for the end, which would make text look absent.
	_, err := text.ReadByte()
	if errors.Is(err, io.EOF) {
		return false, nil
	}

	return false, err
}
