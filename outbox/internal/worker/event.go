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

	commits sharedCommit[word]
	mu      sync.Mutex
	closed  bool
	calls   sync.WaitGroup
}

// word is what one event or one reading has brought.
type word struct {
	reports []delivery.Report
	// key is set for a reading, and is that of the entry that was read.
	key     string
	reading plan.Reading
}

// NewRecorder returns one that has to be closed.
func NewRecorder(l *ledger.Ledger, keys *APIKeys, rules plan.Rules) *Recorder {
	r := &Recorder{ledger: l, keys: keys, rules: rules}
	r.commits.write, r.commits.weight = r.write, func(w word) int { return max(len(w.reports), 1) }
	r.commits.patience = 2 * time.Millisecond
	return r
}

// Record returns once an event's report is committed.
func (r *Recorder) Record(ctx context.Context, report delivery.Report) error {
	return r.commit(ctx, word{reports: []delivery.Report{report}})
}

func (r *Recorder) commit(ctx context.Context, w word) error {
	w.reports = slices.DeleteFunc(w.reports, func(report delivery.Report) bool { return !ledger.IsID(report.MessageID) })
	if err := ctx.Err(); err != nil || len(w.reports) == 0 && w.key == "" {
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
	return r.commits.do(ctx, w)
}

// Close waits for what is being written.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.calls.Wait()
	r.commits.wait()
}

func (r *Recorder) write(words []word) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	var unmatched []delivery.Report
	err := r.ledger.Write(ctx, func(tx *ledger.Tx) (err error) {
		var (
			reports  []delivery.Report
			readings = map[string][]plan.Reading{}
			owners   map[ledger.Subject]ledger.Owner
		)
		for _, w := range words {
			if reports = append(reports, w.reports...); w.key != "" {
				readings[w.key] = append(readings[w.key], w.reading)
			}
		}
		if reports, owners, err = r.takeReports(tx, reports); err != nil {
			return err
		}
		unmatched = slices.DeleteFunc(slices.Clone(reports), func(report delivery.Report) bool { return owners[subjectOf(report)].Known() })
		return noteReports(tx, reports, owners, readings, MomentOf(tx, r.rules))
	})
	if err != nil || len(unmatched) == 0 {
		return err
	}
	// An acceptance that was committed meanwhile has not seen these, nor they it.
	return r.ledger.Write(ctx, func(tx *ledger.Tx) error {
		marks := make([]string, len(unmatched))
		for i, report := range unmatched {
			marks[i] = report.Mark
		}
		if err := tx.AwaitAcceptances(marks); err != nil {
			return err
		}
		owners, err := ownersOf(tx, unmatched)
		if err != nil {
			return err
		}
		return noteReports(tx, unmatched, owners, nil, MomentOf(tx, r.rules))
	})
}

// noteReports brings entries up to date with reports that are saved, and with readings by their keys.
func noteReports(tx *ledger.Tx, reports []delivery.Report, owners map[ledger.Subject]ledger.Owner, readings map[string][]plan.Reading, m plan.Moment) error {
	newAddresses := map[string][]string{}
	for _, report := range reports {
		if owner := owners[subjectOf(report)]; owner.Known() && !owner.Erased && len(owner.Envelope.Lacks(short(report.Address))) > 0 {
			for _, key := range owner.Keys {
				newAddresses[key] = append(newAddresses[key], short(report.Address))
			}
		}
	}
	changing := slices.AppendSeq(slices.Collect(maps.Keys(readings)), maps.Keys(newAddresses))
	if err := tx.NoteReports(append(keysOf(owners), changing...)); err != nil { // which locks them all, in one order
		return err
	}
	return tx.ChangeEach(changing, func(e model.Entry) model.Entry {
		for _, reading := range readings[e.Key] {
			e = plan.AfterReading(e, reading, m)
		}
		for _, address := range newAddresses[e.Key] {
			e = e.ReportedTo(address)
		}
		return e
	})
}

// takeReports returns those that it has saved, and the entries that any of them is about.
func (r *Recorder) takeReports(tx *ledger.Tx, reports []delivery.Report) ([]delivery.Report, map[ledger.Subject]ledger.Owner, error) {
	workspace := cmp.Or(tx.Header.Workspace, r.keys.Workspace())
	reports = slices.DeleteFunc(reports, func(report delivery.Report) bool {
		return workspace != "" && report.WorkspaceID != "" && report.WorkspaceID != workspace
	})
	if len(reports) == 0 {
		return nil, nil, nil
	}
	if err := tx.KeepOutErasures(); err != nil {
		return nil, nil, err
	}
	owners, err := ownersOf(tx, reports)
	if err != nil {
		return nil, nil, err
	}

	announcements := map[string][]plan.Announcement{}
	for _, report := range reports {
		if report.AcceptedIn != "" && workspace != "" && report.WorkspaceID == workspace && !owners[subjectOf(report)].Known() {
			announcements[report.Mark] = append(announcements[report.Mark], plan.Announcement{MessageID: report.MessageID, Lane: report.AcceptedIn, At: report.At})
		}
	}
	if len(announcements) > 0 {
		m := MomentOf(tx, r.rules)
		_, err := tx.Change(slices.Collect(maps.Keys(announcements)), func(p model.Parcel) []model.Parcel { return plan.Announced(p, announcements, m) })
		if err != nil {
			return nil, nil, err
		}
		if owners, err = ownersOf(tx, reports); err != nil {
			return nil, nil, err
		}
	}

	reports = slices.DeleteFunc(reports, func(report delivery.Report) bool { return report.Rank == 0 }) // they say nothing of delivery
	return reports, owners, saveReports(tx, reports, owners)
}

func keysOf(owners map[ledger.Subject]ledger.Owner) (keys []string) {
	for _, owner := range owners {
		keys = append(keys, owner.Keys...)
	}
	return keys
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

// saveReports has one whose id no entry has yet go by its mark.
func saveReports(tx *ledger.Tx, reports []delivery.Report, owners map[ledger.Subject]ledger.Owner) error {
	rows := make([]model.Report, len(reports))
	for i, report := range reports {
		row := model.Report{
			MessageID: report.MessageID, RecipientID: short(report.RecipientID), Person: model.PersonOf(report.Address),
			Address: short(report.Address), Status: report.Status, Reason: short(report.Reason), At: report.At, Fate: model.Fate(report.Fate),
		}.Weighed(report.Rank)
		owner := owners[subjectOf(report)]
		if !owner.Known() {
			row.UnmatchedAt, row.Mark = tx.Now(), short(report.Mark)
		}
		if rows[i] = row; owner.Erased {
			rows[i] = row.Erased()
		}
	}
	return tx.SaveReports(rows)
}

func short(text string) string { return text[:min(len(text), longestText)] }
