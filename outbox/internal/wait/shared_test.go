package wait_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/outbox/internal/wait"
)

var errBad = errors.New("a bad item")

// journal commits in 10 ms. It refuses a batch with "bad", and one with "stuck" waits for its context.
type journal struct {
	mu      sync.Mutex
	commits [][]string
}

func (j *journal) write(ctx context.Context, items []string) error {
	if slices.Contains(items, "stuck") {
		<-ctx.Done()
	}
	if !wait.Sleep(ctx, 10*time.Millisecond) {
		return ctx.Err()
	}
	if slices.Contains(items, "bad") {
		return errBad
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.commits = append(j.commits, slices.Clone(items))
	return nil
}

func TestShared(t *testing.T) {
	for name, c := range map[string]struct {
		items  []string
		want   [][]string
		errors map[string]error
	}{
		"what comes during a commit shares the next": {[]string{"a", "b", "c"}, [][]string{{"a"}, {"b", "c"}}, nil},
		"a batch has a limit":                        {[]string{"a", "b", "c", "d", "e", "f"}, [][]string{{"a"}, {"b", "c", "d", "e"}, {"f"}}, nil},
		"a bad item fails alone":                     {[]string{"a", "bad", "c"}, [][]string{{"a"}, {"c"}}, map[string]error{"bad": errBad}},
		"one that is stuck in front holds up none":   {[]string{"stuck", "b"}, [][]string{{"b"}}, map[string]error{"stuck": context.DeadlineExceeded}},
		"nor does one that leads its batch":          {[]string{"a", "stuck", "c"}, [][]string{{"a"}, {"c"}}, map[string]error{"stuck": context.DeadlineExceeded}},
		"nor one that has joined it":                 {[]string{"a", "b", "stuck"}, [][]string{{"a"}, {"b"}}, map[string]error{"stuck": context.DeadlineExceeded}},
		"a caller that gives up takes its item back": {[]string{"a", "b", "hasty"}, [][]string{{"a"}, {"b"}}, map[string]error{"hasty": context.DeadlineExceeded}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				j := new(journal)
				shared := wait.NewShared(wait.Sharing[string]{Write: j.write, Weight: func(string) float64 { return 0.25 }, Patience: time.Second})
				var callers sync.WaitGroup
				for _, item := range c.items {
					timeout := map[string]time.Duration{"stuck": time.Hour, "hasty": time.Millisecond}[item]
					callers.Go(func() {
						ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(timeout, 2*time.Second))
						defer cancel()
						assert.ErrorIs(t, shared.Write(ctx, item), c.errors[item], item)
					})
					time.Sleep(time.Millisecond)
				}
				callers.Wait()
				assert.Equal(t, c.want, j.commits)
			})
		})
	}
}
