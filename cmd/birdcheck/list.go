package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/oncebird/bird/internal/proof"
)

// listWatch checks Bird's list, and measures how far it lags.
type listWatch struct {
	prober
	patience                           time.Duration
	allowed, echoes, metadata, filters *fact

	watched int
	longest time.Duration
}

// await polls until the list shows an email that was just sent. It stops taking
// samples once one has failed or been slow, so that the whole check stays short.
func (w *listWatch) await(ctx context.Context, sent answer, reference string) {
	if w.watched++; w.watched > 1 && (w.echoes.Verdict != holds || w.longest > 5*time.Second) {
		return
	}
	// At most 15 reads in the first 30 seconds, against a quota of 150 a minute.
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 4*time.Second) {
		listed := w.list(ctx, reference)
		w.allowed.settle(listed, listed.Status != http.StatusForbidden)
		w.echoes.settle(listed, false)
		if w.allowed.Verdict == fails {
			w.echoes.Verdict = skipped
		}
		if w.watched == 1 { // until the email is found, both facts are as open
			w.metadata.Verdict, w.metadata.Detail = w.echoes.Verdict, w.echoes.Detail
		}
		if listed.failed {
			return
		}
		for _, row := range listed.body.Data {
			if row.ID == sent.body.ID {
				w.echoes.settle(listed, row.Reference == reference)
				w.metadata.settle(listed, row.Metadata[proof.MetadataMark] == reference)
				w.longest = max(w.longest, listed.at.Sub(sent.at))
				return
			}
		}
		if time.Since(sent.at) >= w.patience {
			w.echoes.Detail = fmt.Sprint("not listed within ", w.patience)
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (w *listWatch) checkFilter(ctx context.Context, unused string) {
	listed := w.list(ctx, unused)
	w.filters.settle(listed, !listed.failed && len(listed.body.Data) == 0)
	if listed.Status == http.StatusForbidden {
		w.filters.Verdict = skipped
	}
}

// advice allows three times the lag that was seen, and 5 seconds at least: a few
// samples say little about a bad day.
func (w *listWatch) advice() (seen, lag string) {
	if w.echoes.Verdict != holds {
		return "", ""
	}
	return w.longest.Round(time.Millisecond).String(), max((3*w.longest + time.Second).Truncate(time.Second), 5*time.Second).String()
}
