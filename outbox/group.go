package outbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// inGroup is the condition for one group, with that of its index.
const inGroup = `group_name <> '' AND group_name = $1`

// GroupCounts counts a group's entries in each state.
func (b *Box) GroupCounts(ctx context.Context, group string) (Counts, error) {
	if err := checkGroup(group); err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.count(ctx, `WHERE `+inGroup, group)
}

// CancelGroup is [Box.Cancel] for each entry that a group has now, and returns the
// group's counts. Those still pending are in doubt. It works in small transactions, so
// after an error some are canceled: call it again.
func (b *Box) CancelGroup(ctx context.Context, group string) (Counts, error) {
	err := checkGroup(group)
	if err == nil {
		err = b.eachChunk(ctx, group, StatePending, cancelEntries)
	}
	if err != nil {
		return Counts{}, groupError(group, err)
	}
	return b.GroupCounts(ctx, group)
}

// EraseGroup is [Box.Erase] for each entry that a group has now, in the way of [Box.CancelGroup].
func (b *Box) EraseGroup(ctx context.Context, group string) (Counts, error) {
	if err := checkGroup(group); err != nil {
		return Counts{}, groupError(group, err)
	}
	for _, state := range states { // pending first, as entries only move on from there
		err := b.eachChunk(ctx, group, state, func(ctx context.Context, tx session, keys []string) error {
			if state == StatePending {
				return cmp.Or(cancelEntries(ctx, tx, keys), eraseEntries(ctx, tx, keys))
			}
			return eraseEntries(ctx, tx, keys)
		})
		if err != nil {
			return Counts{}, groupError(group, err)
		}
	}
	return b.GroupCounts(ctx, group)
}

func cancelEntries(ctx context.Context, tx session, keys []string) error {
	wireKeys, err := query(ctx, tx, scanOne[string], `UPDATE {entries} SET cancel_wanted = 1 WHERE key {in}$1{end} RETURNING wire_key`, keys)
	if err != nil {
		return err
	}
	return dropUnwanted(ctx, tx, wireKeys)
}

// eachChunk gives do the keys of a group's entries in a state, some in each transaction.
func (b *Box) eachChunk(ctx context.Context, group string, state State, do func(context.Context, session, []string) error) error {
	after := ""
	return b.inChunks(ctx, func(tx session) (int64, error) {
		keys, err := query(ctx, tx, scanOne[string], `SELECT key FROM {entries} WHERE `+inGroup+` AND state = $2 AND key > $3 ORDER BY key LIMIT $4`,
			group, string(state), after, chunkSize)
		if err != nil || len(keys) == 0 {
			return 0, err
		}
		if err := do(ctx, tx, keys); err != nil {
			return 0, err
		}
		after = keys[len(keys)-1]
		return int64(len(keys)), nil
	})
}

// Pause holds the first attempts of a group, also of what is added to it later, until
// [Box.Resume]. What is in doubt goes on, since Bird's 3 hours do not wait. Messages
// still expire.
func (b *Box) Pause(ctx context.Context, group string) error {
	err := checkGroup(group)
	if err == nil {
		_, err = b.db.exec(ctx, `INSERT INTO {groups} (name) VALUES ($1) ON CONFLICT DO NOTHING`, group)
	}
	if err == nil {
		// The row above is what holds them. This keeps them from being claimed in vain.
		err = b.moveTier(ctx, group, `tier BETWEEN 1 AND 4`, literals(int(tierPaused)))
	}
	return groupError(group, err)
}

// Resume ends a pause.
func (b *Box) Resume(ctx context.Context, group string) error {
	err := checkGroup(group)
	if err == nil {
		_, err = b.db.exec(ctx, `DELETE FROM {groups} WHERE name = $1`, group)
	}
	if err == nil {
		err = b.unpark(ctx, group)
	}
	nudge(b.enqueued)
	return groupError(group, err)
}

func (b *Box) unpark(ctx context.Context, group string) error {
	return b.moveTier(ctx, group, `tier = `+literals(int(tierPaused)), "priority")
}

func (b *Box) moveTier(ctx context.Context, group, from, to string) error {
	return b.inChunks(ctx, func(tx session) (int64, error) {
		return tx.exec(ctx, `UPDATE {requests} SET tier = `+to+` WHERE wire_key IN (
			SELECT wire_key FROM {requests} WHERE `+inGroup+` AND `+from+` LIMIT $2 {skip_locked})`, group, chunkSize)
	})
}

// unparkStragglers frees what was parked while its group was being resumed.
func (b *Box) unparkStragglers(ctx context.Context) error {
	groups, err := query(ctx, b.db, scanOne[string], `
		SELECT DISTINCT group_name FROM {requests} WHERE group_name <> '' AND tier = $1 AND group_name NOT IN (SELECT name FROM {groups})`, int(tierPaused))
	for _, group := range groups {
		err = cmp.Or(err, b.unpark(ctx, group))
	}
	return err
}

// pausedGroups returns those that are paused, if any of the requests is in a group.
func pausedGroups(ctx context.Context, tx session, requests []request) (map[string]bool, error) {
	paused := map[string]bool{}
	if !slices.ContainsFunc(requests, func(r request) bool { return r.members[0].group != "" }) {
		return paused, nil
	}
	names, err := query(ctx, tx, scanOne[string], `SELECT name FROM {groups}`)
	for _, name := range names {
		paused[name] = true
	}
	return paused, err
}

func groupError(group string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: group %.300q: %w", group, err)
}
