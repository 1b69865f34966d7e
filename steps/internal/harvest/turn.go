package harvest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const turnRetry = 100 * time.Millisecond

// takeTurn waits until no other try on this machine writes its reports to that path.
// Runs side by side start in one folder, and a report's age cannot tell whose it is.
func takeTurn(ctx context.Context, place Place, pattern string) (end func(), err error) {
	whole, err := place.wholePath(ctx, pattern)
	if err != nil {
		return nil, err
	}

	if strings.HasPrefix(whole, place.Folder) {
		return func() {}, nil
	}

	sum := sha256.Sum256([]byte(whole))
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("seatrial-%d-junit-%x.lock", os.Getuid(), sum[:8])))

	isFree, err := lock.TryLock()
	if err == nil && !isFree {
		place.Env.Warn("waiting for another run that writes " + pattern + "; with reports in $SEATRIAL_ARTIFACTS, suites run side by side")

		_, err = lock.TryLockContext(ctx, turnRetry)
	}

	if err != nil {
		return nil, fmt.Errorf("waiting for other runs that write %s: %w", pattern, err)
	}

	return func() { _ = lock.Close() }, nil
}

// wholePath returns the path from the root, with its variables filled in and its wildcards as they are.
func (p Place) wholePath(ctx context.Context, pattern string) (string, error) {
	var printed []byte

	err := p.query(ctx, `set -f; pwd -P; printf %s `+rootedWord(pattern), func(output io.Reader) (err error) {
		printed, err = io.ReadAll(output)

		return err
	})

	folder, path, _ := strings.Cut(string(printed), "\n")
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}

	return filepath.Clean(path), err
}
