package ledger

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/outbox/internal/model"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// This file has all that is known of schema versions 1 and 2. Their rows are copied to new
// tables, and the old ones are dropped. So a process of those versions fails at its next statement.

// asVersion2 gives a ledger of version 1 what the copy reads of version 2.
var asVersion2 = slices.Concat(
	addColumns("@requests", word("lane"), count("next_at"), count("doubt_until"), count("doubts"), count("restored_at"), count("packing")),
	addColumns("@entries", count("was_unresolved"), word("leg_id"), col("priority", new(2)), count("packable"),
		word("group_name"), count("expires_at"), count("cancel_wanted"), count("erased"), count("conflicted"), count("recipients"),
		count("proof_from"), count("proof_until"), word("trace")),
	addColumns("@version", word("workspace"), count("river_version")),
	[]string{
		table("@groups", "", word("name")), table("@lanes", "", word("name")), table("@ids", "", word("id"), word("key")),
		table("@deliveries", "", reportRow(new(model.Report))...),
	},
)

var setAside = slices.Concat([]string{
	`ALTER TABLE @entries RENAME TO bird_outbox_old_entries`,
	`ALTER TABLE @requests RENAME TO bird_outbox_old_requests`,
	`ALTER TABLE @deliveries RENAME TO bird_outbox_old_deliveries`,
	`DROP TABLE @lanes`,
	`ALTER TABLE @version DROP COLUMN river_version`,
}, addColumns("@version", word("salt"), count("retention"), count("guarded")))

var copyRows = []string{
	// Priorities were 1 to 3. Version 1 kept a conflict only in the error, and no record of a
	// retry, which may have been of an unresolved entry.
	`INSERT INTO @entries (key, state, wire_key, method, path, content_type, digest, recipients, is_batch,
		priority, packing, group_name, expires_at, trace, created_at, state_since, failure, ids, leg_id, attempts,
		doubt_since, doubt_until, conflict_at, was_unresolved, cancel_wanted, erased, body)
	SELECT key, state, wire_key, method, path, content_type, digest, recipients, CASE WHEN path LIKE '%/batches' THEN 1 ELSE 0 END,
		2 - priority, 2 * packable, group_name, expires_at, trace, created_at, changed_at, failure, ids, leg_id, attempts,
		CASE WHEN in_doubt_since > 0 THEN in_doubt_since WHEN state IN ('accepted', 'pending', 'unresolved') THEN proof_from ELSE 0 END, proof_until,
		CASE WHEN conflicted = 1 OR failure LIKE '%"code":"` + wire.CodeKeyReuse + `"%' THEN changed_at ELSE 0 END,
		CASE WHEN state = 'unresolved' OR state = 'pending' AND changed_at > created_at
			AND wire_key IN (SELECT wire_key FROM @old_requests WHERE lane = '') THEN 1 ELSE was_unresolved END,
		cancel_wanted, erased, body
	FROM @old_entries`,
	copyStateCallbacks,
	`INSERT INTO @deliveries (message_id, recipient_id, address, status, reason, occurred_at, fate, weight, unmatched_at)
	SELECT message_id, recipient_id, address, status, reason, occurred_at,
		CASE WHEN status = 'canceled' AND SUBSTR(message_id, 1, 3) = 'em_' THEN 'canceled' WHEN status = 'unknown' THEN 'unknown' ELSE fate END, weight, unmatched_at
	FROM @old_deliveries`,
	`INSERT INTO @links SELECT id, key FROM @ids`,
	`INSERT INTO @pauses (name) SELECT name FROM @groups`,
	`DROP TABLE @old_entries`, `DROP TABLE @old_deliveries`, `DROP TABLE @ids`, `DROP TABLE @groups`,
	// Their indexes have names that the new ones need.
	`CREATE TABLE @older_requests AS SELECT * FROM @old_requests`, `DROP TABLE @old_requests`,
	`CREATE INDEX bird_outbox_older_requests_key ON @older_requests (wire_key)`,
}

func (tx *Tx) upgradeFrom2(version int64) {
	if version == 1 {
		tx.execAll(asVersion2...)
	}
	tx.execAll(slices.Concat(setAside, tables, copyRows, indexes)...)
	tx.stamp()
	for after := tx.upgradeRequests(""); after != ""; {
		after = tx.upgradeRequests(after)
	}
	tx.eachPage(`key <> ''`, tx.upgradeEntries)
	tx.execAll(append([]string{`DROP TABLE @older_requests`, tallyAll}, forAllVersions...)...)
	clear(tx.counts)
}

// oldRequest is a row of version 2. One of version 1 has no lane, and goes by dueAt.
type oldRequest struct {
	request                    model.Request
	batchSize, packing, doubts int
	nextAt, restoredAt         time.Time
}

func oldRequestRow(old *oldRequest) row {
	r := &old.request
	return row{
		col("wire_key", &r.WireKey), col("lane", &r.Lane), col("lease", &r.Lease), col("attempts", &r.Attempts), col("failure", &r.Failure),
		col("due_at", &r.DueAt), col("in_doubt_since", &r.Doubt.Since), col("doubt_until", &r.Doubt.Until),
		col("batch_size", &old.batchSize), col("packing", &old.packing), col("doubts", &old.doubts),
		col("next_at", &old.nextAt), col("restored_at", &old.restoredAt),
	}
}

// upgradeRequests converts a page of them, and returns the last wire key.
func (tx *Tx) upgradeRequests(after string) (last string) {
	const page = 20 // of batches, with their bodies
	old := read(tx, oldRequestRow, `FROM @older_requests WHERE wire_key > $1 ORDER BY wire_key LIMIT $2`, after, page)
	var stored, upgraded []model.Parcel
	for _, p := range tx.FillWithBodies(slice.Map(old, oldRequest.upgraded)) {
		last = p.Request.WireKey
		if len(p.Entries) > 0 {
			stored = append(stored, model.Parcel{Entries: p.Entries})
			upgraded = append(upgraded, described(p))
		}
	}
	tx.Save(stored, upgraded)
	return last
}

func (old oldRequest) upgraded() model.Request {
	const loose, packed = 1, 2
	r, ofVersion1 := old.request, old.request.Lane == ""
	r.Members, r.Step = max(old.batchSize, 1), model.First
	switch {
	case old.batchSize > 0 && old.packing == packed:
		r.Form = model.Packed
	case old.batchSize > 0:
		r.Form = model.Joined
	case old.packing == loose:
		r.Form = model.Loose
	}
	if !ofVersion1 {
		r.DueAt = old.nextAt
	}
	if !r.InDoubt() {
		r.Doubt, r.Lease, r.StartsLater = doubt.State{}, "", r.Attempts == 0
		return r
	}

	until := r.Doubt.Until
	if ofVersion1 { // it kept no record of how its last attempt ended, so that may still be running
		until, old.doubts = r.DueAt.Add(wire.LockLifetime), max(r.Attempts, 1)
	}
	lostAnswer := old.doubts <= 1 && old.restoredAt.IsZero() && (r.Failure == nil || r.Failure.StatusCode < 500)
	r.Step, r.Doubt = model.Look, r.Doubt.Migrated(until, lostAnswer)
	// A loose request that was restored may have gone in a batch.
	r.Assumed = !old.restoredAt.IsZero() && r.Form == model.Loose
	return r
}

// described adds what later versions keep of a pending entry's bytes.
func described(p model.Parcel) model.Parcel {
	p = p.Clone()
	for i, e := range p.Entries {
		if !e.Damaged() {
			e.Content = model.ContentOf(e.Send())
		}
		if e.Terms.Packing != model.NoBatch || p.Request.Form.IsBatch() {
			e.Terms.Packing = e.Content.Packing()
		}
		p.Entries[i] = e
	}
	if r, first := &p.Request, p.Entries[0]; r.Form == model.Loose && first.Terms.Packing != model.AnyBatch && !r.Assumed {
		r.Form = model.Single
		if !r.InDoubt() {
			r.Form = model.Alone(first, r.WireKey, r.DueAt).Request.Form
		}
	}
	p = p.Summarized()
	if !p.Request.InDoubt() {
		p.Request.Paused, p.Request.Deadline = len(p.Entries) == 1 && p.Entries[0].Paused, p.FirstExpiry()
	}
	return p
}

// upgradeEntries links the ids that version 1 accepted, finds the recipients and the delivery
// statuses, and remembers the keys that were erased.
func (tx *Tx) upgradeEntries(page []model.Entry) {
	linkRows(pointers(page)).insert(tx, "@links", `ON CONFLICT DO NOTHING`, nil)
	tx.findRecipients(page)
	tx.refreshStatuses(pointers(page))
	tx.bury(slices.DeleteFunc(pointers(page), func(e *model.Entry) bool { return !e.Erased }))
}

// findRecipients fills in those of settled entries, from a body or a report that still has them.
func (tx *Tx) findRecipients(entries []model.Entry) {
	before := slice.Filter(entries, func(e model.Entry) bool { return !e.Erased && len(e.Content.Envelope.To) == 0 })
	reports := tx.Reports(before)
	tx.SaveEntries(before, slice.Map(before, func(e model.Entry) model.Entry {
		if e.KeepsBody() {
			e.Content.Envelope = model.EnvelopeOf(tx.WithBody(e).Send())
		}
		for _, id := range e.MessageIDs() {
			for _, r := range reports[id] {
				e = e.ReportedTo(r.Address)
			}
		}
		return e
	}))
}
