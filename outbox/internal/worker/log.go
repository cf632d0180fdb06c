package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/outbox/internal/model"
)

// An outbox logs so many entries in a period, and then only counts them.
const (
	linesPerPeriod = 20
	logPeriod      = time.Minute
)

// EndingLog tells of the entries that end rejected, expired or unresolved. It leaves out the
// errors' texts, which can quote an address.
type EndingLog struct {
	logger *slog.Logger

	mu    sync.Mutex
	began time.Time
	lines int
	// untold counts those that got no line, and summary is set while there are any.
	untold  map[model.State]int
	summary *time.Timer
}

// NewEndingLog returns one that has to be flushed in the end.
func NewEndingLog(logger *slog.Logger) *EndingLog {
	return &EndingLog{logger: logger, untold: map[model.State]int{}}
}

// Add takes entries that have just left the pending state.
func (l *EndingLog) Add(entries []*model.Entry) {
	for _, e := range entries {
		wrong := e.State == model.Rejected || e.State == model.Expired || e.State == model.Unresolved
		if !wrong || !l.hasLineFor(e.State) {
			continue
		}
		facts := []slog.Attr{slog.String("key", redact.Key(e.Key))}
		if f := e.Failure; f != nil && f.StatusCode != 0 {
			facts = append(facts, slog.Int("status", f.StatusCode), slog.String("code", f.Code), slog.String("request_id", f.RequestID))
		}
		l.logger.LogAttrs(context.Background(), slog.LevelWarn, "bird outbox: an entry is "+string(e.State), facts...)
	}
}

func (l *EndingLog) hasLineFor(state model.State) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.began) >= logPeriod {
		l.began, l.lines = time.Now(), 0
	}
	l.lines++
	if l.lines <= linesPerPeriod {
		return true
	}
	l.untold[state]++
	if l.summary == nil {
		l.summary = time.AfterFunc(time.Until(l.began.Add(logPeriod)), l.Flush)
	}
	return false
}

// Flush logs how many entries got no line.
func (l *EndingLog) Flush() {
	l.mu.Lock()
	untold, summary := l.untold, l.summary
	l.untold, l.summary = map[model.State]int{}, nil
	l.mu.Unlock()
	if summary != nil {
		summary.Stop()
		l.logger.Warn("bird outbox: more entries have ended without being accepted; list them with birdoutbox",
			"rejected", untold[model.Rejected], "expired", untold[model.Expired], "unresolved", untold[model.Unresolved])
	}
}
