package ledger

import (
	"slices"
	"time"

	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/outbox/internal/model"
)

// This file ties the columns of schema.go to the fields of package model.

var (
	entryKey      = text("key", func(r *model.Entry) *string { return &r.Key })
	entryChain    = text("chain", func(r *model.Entry) *string { return &r.Chain })
	entryDelivery = text("fate", func(r *model.Entry) *model.DeliveryStatus { return &r.Delivery })
	entryBody     = blob("body", func(r *model.Entry) *[]byte { return &r.Content.Body })

	// entryAsRead selects an entry from a table named e, without its body.
	entryAsRead columns[model.Entry] = append(
		pluck(entryColumns, func(c column[model.Entry]) column[model.Entry] { return renamed("e."+c.name, c) }),
		flag(isPaused("e.group_name"), func(r *model.Entry) *bool { return &r.Paused }),
	)
	entryWithItsBody = append(slices.Clip(entryAsRead), entryBody)
)

// isPaused is 1 for the name of a group that is, and otherwise 0.
func isPaused(group string) string {
	return `CASE WHEN ` + group + ` = '' THEN 0 ELSE (SELECT count(*) FROM @pauses p WHERE p.name = ` + group + `) END`
}

func renamed[Row any](name string, c column[Row]) column[Row] {
	c.name = name
	return c
}

var entryColumns = columns[model.Entry]{
	entryKey,
	text("state", func(r *model.Entry) *model.State { return &r.State }),
	text("wire_key", func(r *model.Entry) *string { return &r.WireKey }),
	text("method", func(r *model.Entry) *string { return &r.Content.Method }),
	text("path", func(r *model.Entry) *string { return &r.Content.Path }),
	text("content_type", func(r *model.Entry) *string { return &r.Content.ContentType }),
	text("digest", func(r *model.Entry) *string { return &r.Content.Digest }),
	text("bare_digest", func(r *model.Entry) *string { return &r.Content.BareDigest }),
	number("size", func(r *model.Entry) *int { return &r.Content.Size }),
	number("recipients", func(r *model.Entry) *int { return &r.Content.Recipients }),
	number("listing", func(r *model.Entry) *doubt.Trace { return &r.Content.Listing }),
	flag("is_batch", func(r *model.Entry) *bool { return &r.Content.IsBatch }),
	number("priority", func(r *model.Entry) *model.Priority { return &r.Terms.Priority }),
	number("packing", func(r *model.Entry) *model.Packing { return &r.Terms.Packing }),
	text("group_name", func(r *model.Entry) *string { return &r.Terms.Group }),
	instant("expires_at", func(r *model.Entry) *time.Time { return &r.Terms.ExpiresAt }),
	text("trace", func(r *model.Entry) *string { return &r.Trace }),
	instant("created_at", func(r *model.Entry) *time.Time { return &r.CreatedAt }),
	instant("state_since", func(r *model.Entry) *time.Time { return &r.StateSince }),
	flag("at_most_once", func(r *model.Entry) *bool { return &r.Terms.AtMostOnce }),
	entryChain,
	document("fallback", func(r *model.Entry) *model.Fallback { return &r.Fallback }, isZero, spoil),
	document("call_state", func(r *model.Entry) *model.Call { return &r.Call }, model.Call.IsZero, spoil),
	addresses("addresses", func(r *model.Entry) *[]string { return &r.Content.Envelope.To }),
	addresses("aliases", func(r *model.Entry) *[]string { return &r.Content.Envelope.Aliases }),
	text("subject", func(r *model.Entry) *string { return &r.Content.Envelope.Subject }),
	text("template", func(r *model.Entry) *string { return &r.Content.Envelope.Template }),
	failure(func(r *model.Entry) **model.Failure { return &r.Failure }),
	document("ids", func(r *model.Entry) *[]string { return &r.IDs }, func(ids []string) bool { return len(ids) == 0 },
		func(r *model.Entry) { r.IDs, r.Failure = nil, unreadable }),
	text("leg_id", func(r *model.Entry) *string { return &r.LegID }),
	number("attempts", func(r *model.Entry) *int { return &r.Attempts }),
	instant("doubt_since", func(r *model.Entry) *time.Time { return &r.Doubt.Since }),
	instant("doubt_until", func(r *model.Entry) *time.Time { return &r.Doubt.Until }),
	instant("conflict_at", func(r *model.Entry) *time.Time { return &r.ConflictAt }),
	flag("was_unresolved", func(r *model.Entry) *bool { return &r.WasUnresolved }),
	flag("possible_duplicate", func(r *model.Entry) *bool { return &r.PossibleDuplicate }),
	flag("cancel_wanted", func(r *model.Entry) *bool { return &r.CancelWanted }),
	flag("erased", func(r *model.Entry) *bool { return &r.Erased }),
	document("watch", func(r *model.Entry) *model.Watch { return &r.Watch }, isZero, func(r *model.Entry) { r.Watch = model.Watch{Awaited: true} }),
	entryDelivery,
	text("told", func(r *model.Entry) *string { return &r.Told }),
	history(func(r *model.Entry) **model.History { return &r.History }),
	text("accepted_by", func(r *model.Entry) *model.Evidence { return &r.AcceptedBy }),
}

func addresses(name string, field func(*model.Entry) *[]string) column[model.Entry] {
	return document(name, field, func(all []string) bool { return len(all) == 0 }, func(r *model.Entry) { *field(r) = nil })
}

func history[Row any](field func(*Row) **model.History) column[Row] {
	return document("history", field, isZero, func(r *Row) { *field(r) = nil })
}

func isZero[T comparable](value T) bool { return value == *new(T) }

// spoil has an entry count as damaged, so that it is not sent on terms that are not its own.
func spoil(e *model.Entry) { e.Content.Digest, e.Fallback = "damaged", model.Fallback{} }

var unreadable = &model.Failure{Message: "the stored ids or error are damaged"}

func failure[Row any](field func(*Row) **model.Failure) column[Row] {
	return document("failure", field, func(f *model.Failure) bool { return f == nil }, func(r *Row) { *field(r) = unreadable })
}

var requestKey = text("wire_key", func(r *model.Request) *string { return &r.WireKey })

var requestColumns = columns[model.Request]{
	requestKey,
	number("form", func(r *model.Request) *model.Form { return &r.Form }),
	number("members", func(r *model.Request) *int { return &r.Members }),
	number("step", func(r *model.Request) *model.Step { return &r.Step }),
	instant("due_at", func(r *model.Request) *time.Time { return &r.DueAt }),
	text("lease", func(r *model.Request) *string { return &r.Lease }),
	number("attempts", func(r *model.Request) *int { return &r.Attempts }),
	failure(func(r *model.Request) **model.Failure { return &r.Failure }),
	text("lane", func(r *model.Request) *string { return &r.Lane }),
	number("priority", func(r *model.Request) *model.Priority { return &r.Priority }),
	number("size", func(r *model.Request) *int { return &r.Size }),
	text("group_name", func(r *model.Request) *string { return &r.Group }),
	flag("paused", func(r *model.Request) *bool { return &r.Paused }),
	instant("deadline", func(r *model.Request) *time.Time { return &r.Deadline }),
	instant("doubt_since", func(r *model.Request) *time.Time { return &r.Doubt.Since }),
	instant("doubt_ended", func(r *model.Request) *time.Time { return &r.Doubt.Ended }),
	instant("doubt_until", func(r *model.Request) *time.Time { return &r.Doubt.Until }),
	number("ending", func(r *model.Request) *doubt.Ending { return &r.Doubt.Ending }),
	number("runs", func(r *model.Request) *int { return &r.Doubt.Runs }),
	number("lag_ns", func(r *model.Request) *time.Duration { return &r.Doubt.Lag }),
	flag("other_clock", func(r *model.Request) *bool { return &r.Doubt.OtherClock }),
	flag("listed", func(r *model.Request) *bool { return &r.Doubt.Listed }),
	flag("cleared", func(r *model.Request) *bool { return &r.Doubt.Cleared }),
	flag("refused_since", func(r *model.Request) *bool { return &r.Doubt.RefusedSince }),
	flag("assumed", func(r *model.Request) *bool { return &r.Assumed }),
	flag("recheck", func(r *model.Request) *bool { return &r.Recheck }),
	instant("unread_since", func(r *model.Request) *time.Time { return &r.Doubt.UnreadSince }),
	history(func(r *model.Request) **model.History { return &r.History }),
	instant("tried_at", func(r *model.Request) *time.Time { return &r.TriedAt }),
	flag("starts_later", func(r *model.Request) *bool { return &r.StartsLater }),
	flag("may_be_double", func(r *model.Request) *bool { return &r.Doubt.MayBeDouble }),
}

var taskColumns = columns[model.Task]{
	text("key", func(r *model.Task) *string { return &r.Key }),
	text("kind", func(r *model.Task) *model.TaskKind { return &r.Kind }),
	text("queue", func(r *model.Task) *model.TaskQueue { return &r.Queue }),
	instant("wanted_at", func(r *model.Task) *time.Time { return &r.WantedAt }),
	instant("due_at", func(r *model.Task) *time.Time { return &r.DueAt }),
	text("lease", func(r *model.Task) *string { return &r.Lease }),
}

var laneColumns = columns[model.Lane]{
	text("name", func(r *model.Lane) *string { return &r.Name }),
	number("quota", func(r *model.Lane) *int { return &r.Quota.Size }),
	number("spent", func(r *model.Lane) *int { return &r.Quota.Spent }),
	instant("reset_at", func(r *model.Lane) *time.Time { return &r.Quota.ResetAt }),
	number("quota_source", func(r *model.Lane) *model.QuotaSource { return &r.Quota.Source }),
	text("hold", func(r *model.Lane) *model.Hold { return &r.Trouble.Hold }),
	text("hold_cause", func(r *model.Lane) *string { return &r.Trouble.Cause }),
	instant("hold_at", func(r *model.Lane) *time.Time { return &r.TroubleAt }),
	text("list_trouble", func(r *model.Lane) *string { return &r.ListTrouble }),
	instant("probe_at", func(r *model.Lane) *time.Time { return &r.ProbeAt }),
	instant("claimed_at", func(r *model.Lane) *time.Time { return &r.ClaimedAt }),
	number("gap_ns", func(r *model.Lane) *time.Duration { return &r.Pace.Gap }),
	instant("next_at", func(r *model.Lane) *time.Time { return &r.Pace.NextAt }),
	instant("slowed_at", func(r *model.Lane) *time.Time { return &r.Pace.SlowedAt }),
	document("cursors", func(r *model.Lane) *model.Cursors { return &r.Cursors }, isZero, func(r *model.Lane) { r.Cursors = model.Cursors{} }),
}

var reportColumns = columns[model.Report]{
	text("message_id", func(r *model.Report) *string { return &r.MessageID }),
	text("recipient_id", func(r *model.Report) *string { return &r.RecipientID }),
	text("mark", func(r *model.Report) *string { return &r.Mark }),
	number("person", func(r *model.Report) *int64 { return &r.Person }),
	text("address", func(r *model.Report) *string { return &r.Address }),
	text("status", func(r *model.Report) *string { return &r.Status }),
	text("reason", func(r *model.Report) *string { return &r.Reason }),
	instant("occurred_at", func(r *model.Report) *time.Time { return &r.At }),
	text("fate", func(r *model.Report) *model.DeliveryStatus { return &r.Delivery }),
	number("weight", func(r *model.Report) *int64 { return &r.Weight }),
	instant("unmatched_at", func(r *model.Report) *time.Time { return &r.UnmatchedAt }),
}
