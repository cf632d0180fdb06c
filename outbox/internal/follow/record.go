package follow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/outbox/internal/ledger"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/plan"
	"github.com/oncebird/bird/outbox/internal/slice"
	"github.com/oncebird/bird/outbox/internal/wait"
	"github.com/oncebird/bird/outbox/internal/worker"
)

// longestText bounds what is kept of each of Bird's texts.
const longestText = 1000

// Recorder takes in what Bird reports of messages. Calls that come together share a commit.
type Recorder struct {
	ledger *ledger.Ledger
	rules  plan.Rules
	// workspace returns that of the client, if it is known. It counts while the outbox is not bound.
	workspace func() string
	shared    *wait.Shared[news]
}

// news is what one event or one read has brought.
type news struct {
	reports []delivery.Report
	// key is set for a read, and is that of the entry that was read. task is set if a worker had leased it.
	key     string
	reading plan.Reading
	task    *model.Task
}

// NewRecorder returns one that needs no worker.
func NewRecorder(l *ledger.Ledger, rules plan.Rules, workspace func() string) *Recorder {
	r := &Recorder{ledger: l, rules: rules, workspace: workspace}
	r.shared = wait.NewShared(wait.Sharing[news]{
		Write:    r.write,
		Weight:   func(n news) float64 { return float64(max(len(n.reports), 1)) / (2 * ledger.Chunk) },
		Gather:   2 * time.Millisecond,
		Patience: worker.WriteTimeout,
	})
	return r
}

// Record returns once an event's report is committed.
func (r *Recorder) Record(ctx context.Context, report delivery.Report) error {
	return r.commit(ctx, news{reports: []delivery.Report{report}})
}

func (r *Recorder) commit(ctx context.Context, n news) error {
	n.reports = slices.DeleteFunc(n.reports, func(report delivery.Report) bool { return !ledger.IsID(report.MessageID) })
	if len(n.reports) == 0 && n.key == "" {
		return ctx.Err()
	}
	return r.shared.Write(ctx, n)
}

func (r *Recorder) write(ctx context.Context, batch []news) error {
	return r.ledger.Write(ctx, func(tx *ledger.Tx) {
		var reports []delivery.Report
		reads := map[string][]news{}
		for _, n := range batch {
			reports = append(reports, n.reports...)
			if n.key != "" {
				reads[n.key] = append(reads[n.key], n)
			}
		}
		subjects, keys := slice.Map(reports, subjectOf), slices.Collect(maps.Keys(reads))
		owners := tx.LockOwners(subjects, keys)

		m := plan.Moment{Rules: r.rules, Now: tx.Now()}
		workspace := cmp.Or(tx.Header().Workspace, r.workspace())
		reports = slices.DeleteFunc(reports, func(report delivery.Report) bool {
			return workspace != "" && report.WorkspaceID != "" && report.WorkspaceID != workspace
		})
		if byMark := announcementsOf(reports, owners, workspace); len(byMark) > 0 {
			tx.Change(tx.LockEntries(slices.Collect(maps.Keys(byMark))), func(p model.Parcel) []model.Parcel { return plan.Announced(p, byMark, m) })
			owners = tx.LockOwners(subjects, keys)
		}

		reports = slices.DeleteFunc(reports, func(report delivery.Report) bool { return report.Rank == 0 }) // they say nothing of delivery
		saveReports(tx, reports, owners)
		updateOwners(tx, reports, reads, owners, m)
	})
}

func subjectOf(report delivery.Report) ledger.Subject {
	return ledger.Subject{ID: report.MessageID, Mark: report.Mark}
}

// announcementsOf returns, by mark, the events that may prove an entry which lacks their id.
func announcementsOf(reports []delivery.Report, owners ledger.Owners, workspace string) map[string][]plan.Announcement {
	byMark := map[string][]plan.Announcement{}
	for _, report := range reports {
		if report.AcceptedIn != "" && workspace != "" && report.WorkspaceID == workspace && len(owners.Of(report.MessageID)) == 0 {
			byMark[report.Mark] = append(byMark[report.Mark], plan.Announcement{MessageID: report.MessageID, Lane: report.AcceptedIn, At: report.At})
		}
	}
	return byMark
}

// saveReports has one whose id no entry has yet go by its mark.
func saveReports(tx *ledger.Tx, reports []delivery.Report, owners ledger.Owners) {
	tx.SaveReports(slice.Map(reports, func(report delivery.Report) model.Report {
		row := model.Report{
			MessageID: report.MessageID, RecipientID: short(report.RecipientID), Person: model.PersonOf(report.Address),
			Address: short(report.Address), Status: report.Status, Reason: short(report.Reason), At: report.At,
			Delivery: model.DeliveryStatus(report.Delivery),
		}.Weighed(report.Rank)
		if len(owners.Of(report.MessageID)) == 0 {
			row.UnmatchedAt, row.Mark = tx.Now(), short(report.Mark)
		}
		if owners.IsErased(subjectOf(report)) {
			row = row.Erased()
		}
		return row
	}))
}

// updateOwners brings entries up to date with the reports that are saved, and with their reads.
func updateOwners(tx *ledger.Tx, reports []delivery.Report, reads map[string][]news, owners ledger.Owners, m plan.Moment) {
	addresses := map[string][]string{}
	for _, report := range reports {
		if owners.IsErased(subjectOf(report)) {
			report.Address = ""
		}
		for _, e := range owners.Of(report.MessageID) {
			addresses[e.Key] = append(addresses[e.Key], short(report.Address))
		}
	}
	before := slice.Filter(owners.Entries, func(e model.Entry) bool {
		return e.State != model.Pending && len(addresses[e.Key])+len(reads[e.Key]) > 0
	})
	after := slice.Map(before, func(e model.Entry) model.Entry {
		for _, read := range reads[e.Key] {
			e = plan.AfterReading(e, read.reading, m)
			endRead(tx, read, m.Now)
		}
		for _, address := range addresses[e.Key] {
			e = e.ReportedTo(address)
		}
		return e
	})
	tx.SaveEntries(before, after)
	tx.NoteReports(after)
}

// endRead ends a read's lease. The decision that follows says when the next is due.
func endRead(tx *ledger.Tx, read news, now time.Time) {
	switch {
	case read.task == nil:
	case read.reading.Result == plan.NotMade:
		tx.PutTask(plan.PutOff(*read.task, now))
	default:
		tx.DropTask(model.Read, read.key)
	}
}

func short(text string) string { return text[:min(len(text), longestText)] }
