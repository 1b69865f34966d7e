package wait

import (
	"errors"
	"sync"
)

// Each works on all items at once, and returns each one's error.
func Each[T any](items []T, work func(T) error) []error {
	errs := make([]error, len(items))

	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = work(item) })
	}

	group.Wait()

	return errs
}

// All is [Each] with the errors joined.
func All[T any](items []T, work func(T) error) error { return errors.Join(Each(items, work)...) }
