package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
)

// longestText bounds what is kept of each of Bird's texts.
const longestText = 1000

// ErrClosed is for a box that is used after its Close.
var ErrClosed = errors.New("it is closed")

// Recorder takes in what Bird reports of messages. Calls that come together share a commit.
type Recorder struct {
	ledger *ledger.Ledger
	keys   *APIKeys
	rules  plan.Rules

	commits sharedCommit[[]delivery.Report]
	mu      sync.Mutex
	closed  bool
	calls   sync.WaitGroup
}

// NewRecorder returns one that has to be closed.
func NewRecorder(l *ledger.Ledger, keys *APIKeys, rules plan.Rules) *Recorder {
	r := &Recorder{ledger: l, keys: keys, rules: rules}
	r.commits.write, r.commits.weight = r.write, func(reports []delivery.Report) int { return len(reports) }
	r.commits.patience = 2 * time.Millisecond
	return r
}

// Record returns once the reports are committed.
func (r *Recorder) Record(ctx context.Context, reports ...delivery.Report) error {
	reports = slices.DeleteFunc(reports, func(report delivery.Report) bool { return !ledger.IsID(report.MessageID) })
	if err := ctx.Err(); err != nil || len(reports) == 0 {
		return err
	}
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return ErrClosed
	}
	r.calls.Add(1)
	r.mu.Unlock()
	defer r.calls.Done()
	return r.commits.do(ctx, reports)
}

// Close waits for what is being written.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.calls.Wait()
	r.commits.wait()
}

func (r *Recorder) write(calls [][]delivery.Report) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	return r.ledger.Write(ctx, func(tx *ledger.Tx) error {
		workspace := cmp.Or(tx.Header.Workspace, r.keys.Workspace())
		reports := slices.DeleteFunc(slices.Concat(calls...), func(report delivery.Report) bool {
			return workspace != "" && report.WorkspaceID != "" && report.WorkspaceID != workspace
		})
		if len(reports) == 0 {
			return nil
		}
		if err := tx.KeepOutErasures(); err != nil {
			return err
		}
		owners, err := ownersOf(tx, reports)
		if err != nil {
			return err
		}

		announcements := map[string][]plan.Announcement{}
		for _, report := range reports {
			if report.AcceptedIn != "" && workspace != "" && report.WorkspaceID == workspace && !owners[subjectOf(report)].Known {
				announcements[report.Mark] = append(announcements[report.Mark], plan.Announcement{MessageID: report.MessageID, Lane: report.AcceptedIn, At: report.At})
			}
		}
		if len(announcements) > 0 {
			m := MomentOf(tx, r.rules)
			_, err := tx.Change(slices.Collect(maps.Keys(announcements)), func(p model.Parcel) []model.Parcel { return plan.Announced(p, announcements, m) })
			if err != nil {
				return err
			}
			if owners, err = ownersOf(tx, reports); err != nil {
				return err
			}
		}
		return saveReports(tx, reports, owners)
	})
}

func subjectOf(report delivery.Report) ledger.Subject {
	return ledger.Subject{ID: report.MessageID, Mark: report.Mark}
}

func ownersOf(tx *ledger.Tx, reports []delivery.Report) (map[ledger.Subject]ledger.Owner, error) {
	subjects := make([]ledger.Subject, len(reports))
	for i, report := range reports {
		subjects[i] = subjectOf(report)
	}
	return tx.Owners(subjects)
}

// saveReports keeps those that say something of delivery. One whose id no entry has yet goes by its mark.
func saveReports(tx *ledger.Tx, reports []delivery.Report, owners map[ledger.Subject]ledger.Owner) error {
	reports = slices.DeleteFunc(reports, func(report delivery.Report) bool { return report.Rank == 0 })
	rows := make([]model.Report, len(reports))
	for i, report := range reports {
		row := model.Report{
			MessageID: report.MessageID, RecipientID: short(report.RecipientID), Person: model.PersonOf(report.Address),
			Address: short(report.Address), Status: report.Status, Reason: short(report.Reason), At: report.At, Fate: model.Fate(report.Fate),
		}.Weighed(report.Rank)
		owner := owners[subjectOf(report)]
		if !owner.Known {
			row.UnmatchedAt, row.Mark = tx.Now(), short(report.Mark)
		}
		if rows[i] = row; owner.Erased {
			rows[i] = row.Erased()
		}
	}
	return tx.SaveReports(rows)
}

func short(text string) string { return text[:min(len(text), longestText)] }
