package ledger

import (
	"time"

	"github.com/oncebird/bird/outbox/internal/model"
)

// This file has the columns of each table, and the fields that they hold. Package model says what they mean.

var unreadable = &model.Failure{Message: "the stored ids or error are damaged", Kind: model.FailureDamaged}

// entryRow has all but the body.
func entryRow(e *model.Entry) row {
	c, terms := &e.Content, &e.Terms
	spoil := func() { c.Digest, e.Fallback = "damaged", model.Fallback{} } // so that it is not sent on terms that are not its own
	complain := func() { e.Failure = unreadable }
	return row{
		col("key", &e.Key), col("state", &e.State), col("wire_key", &e.WireKey),
		col("method", &c.Method), col("path", &c.Path), col("content_type", &c.ContentType),
		col("digest", &c.Digest), col("bare_digest", &c.BareDigest), col("size", &c.Size),
		col("recipients", &c.Recipients), col("listing", &c.Listing), col("is_batch", &c.IsBatch),
		col("addresses", &c.Envelope.To), col("aliases", &c.Envelope.Aliases),
		col("category", &c.Envelope.Category), col("template", &c.Envelope.Template),
		col("subject", &c.Envelope.Subject), col("keeps_subject", &terms.KeepsSubject),
		col("priority", &terms.Priority), col("packing", &terms.Packing), col("group_name", &terms.Group),
		col("not_before", &terms.NotBefore), col("expires_at", &terms.ExpiresAt), col("at_most_once", &terms.AtMostOnce), col("trace", &e.Trace),
		col("created_at", &e.CreatedAt), col("created_by_bird", &e.CreatedByBird), col("state_since", &e.StateSince),
		col("failure", &e.Failure).orElse(complain), col("attempts", &e.Attempts), col("history", &e.History),
		col("ids", &e.IDs).orElse(complain), col("leg_id", &e.LegID), col("accepted_by", &e.AcceptedBy),
		col("doubt_since", &e.Doubt.Since), col("doubt_until", &e.Doubt.Until), col("conflict_at", &e.ConflictAt),
		col("bird_since", &e.DoubtByBird.Since), col("bird_until", &e.DoubtByBird.Until),
		col("was_unresolved", &e.WasUnresolved), col("possible_duplicate", &e.PossibleDuplicate),
		col("cancel_wanted", &e.CancelWanted), col("erased", &e.Erased), col("bypassed", &e.Bypassed),
		col("chain", &e.Chain), col("fallback", &e.Fallback).orElse(spoil), col("call_state", &e.Call).orElse(spoil),
		col("watch", &e.Watch).orElse(func() { e.Watch.Awaited = true }),
		col("fate", &e.Delivery), col("told", &e.Told),
	}
}

// wholeEntryRow has the body last, so that SQLite reads the rest without it.
func wholeEntryRow(e *model.Entry) row { return append(entryRow(e), col("body", &e.Content.Body)) }

// entryAsRead and wholeEntryAsRead are for reading from a table named e.
func entryAsRead(e *model.Entry) row {
	return append(entryRow(e), col(isPaused("e.group_name"), &e.Paused))
}

func wholeEntryAsRead(e *model.Entry) row {
	return append(entryAsRead(e), col("body", &e.Content.Body))
}

var selectEntries = selecting(entryAsRead) + `FROM @entries e WHERE `

// entries returns those that meet a condition, without bodies.
func (tx *Tx) entries(where string, args ...any) []model.Entry {
	return later(tx, entryAsRead, selectEntries+where, args...)()
}

// Requests are apart from the entries because they change at every step, and SQLite
// rewrites a whole row, body included.
func requestRow(r *model.Request) row {
	d := &r.Doubt
	return row{
		col("wire_key", &r.WireKey), col("form", &r.Form), col("members", &r.Members), col("pending", &r.Pending),
		col("step", &r.Step), col("due_at", &r.DueAt), col("lease", &r.Lease), col("starts_later", &r.StartsLater),
		col("attempts", &r.Attempts), col("history", &r.History), col("tried_at", &r.TriedAt),
		col("failure", &r.Failure).orElse(func() { r.Failure = unreadable }),
		col("lane", &r.Lane), col("priority", &r.Priority), col("size", &r.Size),
		col("group_name", &r.Group), col("paused", &r.Paused), col("deadline", &r.Deadline),
		col("doubt_since", &d.Since), col("doubt_ended", &d.Ended), col("doubt_until", &d.Until),
		col("bird_since", &d.ByBird.Since), col("bird_until", &d.ByBird.Until),
		col("ending", &d.Ending), col("runs", &d.Runs), col("may_be_double", &d.MayBeDouble),
		col("lag_ns", &d.Lag), col("other_clock", &d.OtherClock), col("listed", &d.Listed), col("cleared", &d.Cleared),
		col("refused_since", &d.RefusedSince), col("unread_since", &d.UnreadSince),
		col("ruling", &r.Ruling), col("objections", &r.Objections),
		col("assumed", &r.Assumed), col("recheck", &r.Recheck),
	}
}

func taskRow(t *model.Task) row {
	return row{
		col("key", &t.Key), col("kind", &t.Kind), col("queue", &t.Queue),
		col("wanted_at", &t.WantedAt), col("due_at", &t.DueAt), col("lease", &t.Lease),
	}
}

func laneRow(l *model.Lane) row {
	return row{
		col("name", &l.Name), col("claimed_at", &l.ClaimedAt), col("cursors", &l.Cursors),
		col("quota", &l.Quota.Size), col("spent", &l.Quota.Spent), col("reset_at", &l.Quota.ResetAt), col("quota_source", &l.Quota.Source),
		col("hold", &l.Trouble.Hold), col("hold_cause", &l.Trouble.Cause), col("hold_at", &l.TroubleAt),
		col("list_trouble", &l.ListTrouble), col("probe_at", &l.ProbeAt),
		col("gap_ns", &l.Pace.Gap), col("next_at", &l.Pace.NextAt), col("slowed_at", &l.Pace.SlowedAt),
	}
}

func reportRow(r *model.Report) row {
	return row{
		col("message_id", &r.MessageID), col("recipient_id", &r.RecipientID), col("mark", &r.Mark), col("person", &r.Person),
		col("address", &r.Address), col("status", &r.Status), col("reason", &r.Reason), col("occurred_at", &r.At),
		col("fate", &r.Delivery), col("weight", &r.Weight), col("unmatched_at", &r.UnmatchedAt),
	}
}

// Pause is one that holds. Its ID tells it from an earlier one of the same name.
type Pause struct {
	// Name is as [model.Covers] reads it.
	Name string
	ID   int64
}

func pauseRow(p *Pause) row { return row{col("name", &p.Name), col("id", &p.ID)} }

// linkRow says which entry one of Bird's ids belongs to. Two entries can have one, as when Bird reuses a verification.
func linkRow(id, key string) row { return row{col("id", &id), col("key", &key)} }

// addressRow is one of the index of the entries by the salted hash of each recipient.
func addressRow(hash int64, createdAt time.Time, key string) row {
	return row{col("hash", &hash), col("created_at", &createdAt), col("key", &key)}
}

// tombstone is all that is kept for good of an erased entry.
type tombstone struct {
	hash    string
	endedAs model.State
}

func tombstoneRow(t *tombstone) row { return row{col("hash", &t.hash), col("ended_as", &t.endedAs)} }

// counted is what a tally counts. Its status is as an entry stores it.
type counted struct {
	group  string
	state  model.State
	status model.DeliveryStatus
}

type tally struct {
	of counted
	n  int
	id int64
}

func tallyRow(t *tally) row {
	return row{col("group_name", &t.of.group), col("state", &t.of.state), col("fate", &t.of.status), col("id", &t.id), col("n", &t.n)}
}
