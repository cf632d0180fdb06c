package outbox

import (
	"context"
	"slices"
	"strings"

	"github.com/riverqueue/river"
)

// storeBatches packs the members whose keys are new. Those without a digest are
// stored as rejected.
func storeBatches(ctx context.Context, tx session, members []member, invalid map[string]*Failure) error {
	// In one order for everyone, two transactions with the same keys cannot deadlock.
	members = slices.SortedStableFunc(slices.Values(members), func(a, b member) int { return strings.Compare(a.key(), b.key()) })
	members = slices.CompactFunc(members, func(a, b member) bool { return a.key() == b.key() })
	known, err := lookup(ctx, tx, pluck(members, member.key))
	if err != nil {
		return err
	}
	var valid, refused []member
	for _, m := range members {
		switch {
		case known[m.key()] != nil:
		case m.digest == "":
			refused = append(refused, m)
		default:
			valid = append(valid, m)
		}
	}
	if err := store(ctx, tx, pack(valid)); err != nil {
		return err
	}
	for _, m := range refused {
		_, err := tx.exec(ctx, `
			INSERT INTO {entries} (key, state, wire_key, place, method, path, content_type, digest, failure, created_at, changed_at, notify_at)
			VALUES ($1, 'rejected', '', 0, $2, $3, '', '', $4, {now}, {now}, {now}) ON CONFLICT (key) DO NOTHING`,
			m.key(), m.op.Method, m.op.Path, column(invalid[m.key()]))
		if err != nil {
			return err
		}
	}
	return nil
}

// store writes requests with their entries and jobs. It leaves out the members
// whose keys are taken, if only a moment ago.
func store(ctx context.Context, tx session, requests []request) error {
	var (
		schedules []schedule
		jobs      []river.InsertManyParams
	)
	for _, r := range requests {
		inserted, err := insertEntries(ctx, tx, r)
		if err != nil {
			return err
		}
		if len(inserted) < len(r.members) {
			r.members = slices.DeleteFunc(r.members, func(m member) bool { return !slices.Contains(inserted, m.key()) })
		}
		if len(inserted) > 0 {
			schedules, jobs = append(schedules, schedule{request: r}), append(jobs, newJob(r.wireKey, r.queue(), priorityFirst))
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	results, err := tx.insertJobs(ctx, jobs)
	if err != nil {
		return err
	}
	for i, result := range results {
		schedules[i].jobID = result.Job.ID
	}
	return insertRequests(ctx, tx, schedules)
}

func insertEntries(ctx context.Context, tx session, r request) (keys []string, err error) {
	var args arguments
	wireKey, place := args.add(r.wireKey), 0
	rows := list(r.members, func(m member) string {
		place++
		return "('pending', {now}, {now}, " + wireKey + ", " + args.add(m.key(), place, m.op.Method, m.op.Path, m.op.ContentType, m.digest, m.op.Body) + ")"
	})
	return query(ctx, tx, scanOne[string], `
		INSERT INTO {entries} (state, created_at, changed_at, wire_key, key, place, method, path, content_type, digest, body)
		VALUES `+rows+` ON CONFLICT (key) DO NOTHING RETURNING key`, args...)
}
