package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/delivery"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/webhook"
)

// Record takes in a webhook event. Give it to the verifier's handler:
//
//	http.Handle("/bird", verifier.Handler(box.Record))
//
// Events can come in any order, and any number of times. One that matches no entry is
// kept for 3 hours, since it can come before its id is known. Events that say nothing
// of a send, or are of another workspace, are passed over. An error is the database's.
//
// An accepted or scheduled event that has an entry's key as its reference, and is from
// the time of that entry's doubt, is proof: it settles an entry that is in doubt or unresolved.
func (b *Box) Record(ctx context.Context, event *webhook.Event) error {
	if event == nil {
		return nil
	}
	report, ok := delivery.FromEvent(event)
	if !ok || !storable(report.MessageID) || len(report.MessageID) > maxID {
		return nil
	}
	err := b.transactInStream(ctx, func(tx session) error {
		workspace, err := b.workspace(ctx, tx)
		if err != nil || workspace != "" && report.WorkspaceID != "" && report.WorkspaceID != workspace {
			return err
		}
		if report.AcceptedIn != "" && workspace != "" && report.WorkspaceID == workspace {
			if err := b.takeProof(ctx, tx, report); err != nil {
				return err
			}
		}
		return recordReport(ctx, tx, report)
	})
	if err != nil {
		return fmt.Errorf("outbox: recording an event: %w", err)
	}
	return nil
}

// maxID bounds the ids that go in an index.
const maxID = 200

// workspace returns the id that the outbox is bound to, or else that of the client, if it is known.
func (b *Box) workspace(ctx context.Context, tx session) (string, error) {
	bound, err := query(ctx, tx, scanOne[string], `SELECT workspace FROM {version}`)
	if err != nil || len(bound) == 0 {
		return "", err
	}
	own, _ := b.workspaces.known()
	return cmp.Or(bound[0], own), nil
}

// takeProof settles the entry that an acceptance is proof of, or adds a second id to it.
func (b *Box) takeProof(ctx context.Context, tx session, report delivery.Report) error {
	e, err := lock(ctx, tx, report.Reference)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	sameChannel := e.Erased && e.Path == "" || (wire.Request{Method: e.Method, Path: e.Path}).Lane() == report.AcceptedIn
	switch {
	case slices.Contains(e.IDs, report.MessageID):
		return nil
	case !sameChannel || e.conflicted || e.proof.Since.IsZero() || !e.proof.Covers(report.At):
		return nil
	case e.State == StateAccepted:
		return addIDs(ctx, tx, e, []string{report.MessageID})
	case e.State != StatePending && e.State != StateUnresolved:
		return nil
	}

	// A batch stays, for the rest of it to be proven. With a member gone, it is never resent.
	if _, err := tx.exec(ctx, `DELETE FROM {requests} WHERE wire_key = $1 AND batch_size <= 1`, e.WireKey); err != nil {
		return err
	}
	return acceptEntry(ctx, tx, e, []string{report.MessageID})
}

// acceptEntry settles a locked entry that is known to have taken effect.
func acceptEntry(ctx context.Context, tx session, e *Entry, ids []string) error {
	_, err := tx.exec(ctx, `
		UPDATE {entries} SET state = 'accepted', failure = 'null', in_doubt_since = 0, body = NULL, attempts = $2,
			proof_from = $3, proof_until = $4, path = CASE WHEN erased = 0 THEN path ELSE '' END, changed_at = {now}, notify_at = {now}
		WHERE key = $1`, e.Key, e.Attempts, millisOf(e.proof.Since), millisOf(e.proof.Until))
	if err != nil {
		return err
	}
	return addIDs(ctx, tx, e, ids)
}

// addIDs gives an accepted entry the ids that it lacks.
func addIDs(ctx context.Context, tx session, e *Entry, ids []string) error {
	all, links := slices.Clone(e.IDs), []link(nil)
	for _, id := range ids {
		if !slices.Contains(all, id) {
			all, links = append(all, id), append(links, link{id, e.Key})
		}
	}
	if len(links) == 0 {
		return nil
	}
	if _, err := tx.exec(ctx, `UPDATE {entries} SET ids = $2 WHERE key = $1`, e.Key, column(all)); err != nil {
		return err
	}
	if err := linkIDs(ctx, tx, links); err != nil || !e.Erased {
		return err
	}
	return eraseEntries(ctx, tx, []string{e.Key})
}

// link says which entry one of Bird's ids belongs to.
type link struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

func linkIDs(ctx context.Context, tx session, links []link) error {
	links = slices.DeleteFunc(links, func(l link) bool { return l.ID == "" || len(l.ID) > maxID || !storable(l.ID) })
	if len(links) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, `
		INSERT INTO {ids} (id, key) SELECT v.value ->> 'id', v.value ->> 'key' FROM {elements}($1) AS v WHERE true
		ON CONFLICT DO NOTHING`, column(links))
	return err
}

// recordReport keeps a report if it outweighs the one that its recipient has.
func recordReport(ctx context.Context, tx session, r delivery.Report) error {
	if r.Rank == 0 {
		return nil
	}
	// The entry is locked, so that it is not erased between this and the write.
	erased, err := query(ctx, tx, scanOne[int], `SELECT erased FROM {entries} WHERE key IN (SELECT key FROM {ids} WHERE id = $1) {for_update}`, r.MessageID)
	unmatchedAt := "0"
	if err == nil && len(erased) == 0 {
		var linked bool
		if linked, erased, err = matchByReference(ctx, tx, r); !linked {
			unmatchedAt = "{now}"
		}
	}
	if err != nil {
		return err
	}
	weight := weightOf(r)
	if slices.Contains(erased, 1) {
		r.Address, r.Reason = "", ""
	}
	_, err = tx.exec(ctx, `
		INSERT INTO {deliveries} (message_id, recipient_id, address, status, reason, occurred_at, fate, weight, unmatched_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, `+unmatchedAt+`)
		ON CONFLICT (message_id, recipient_id) DO UPDATE SET address = excluded.address, status = excluded.status, reason = excluded.reason,
			occurred_at = excluded.occurred_at, fate = excluded.fate, weight = excluded.weight
		WHERE excluded.weight > {deliveries}.weight`,
		r.MessageID, plain(r.RecipientID), plain(r.Address), r.Status, plain(r.Reason), millisOf(r.At), string(fateOf(r)), weight)
	return err
}

// matchByReference is for an id that has no link: its entry is still pending, or was
// accepted by a worker of version 1.
func matchByReference(ctx context.Context, tx session, r delivery.Report) (linked bool, erased []int, err error) {
	e, err := get(ctx, tx, r.Reference)
	switch {
	case errors.Is(err, ErrNotFound):
		return false, nil, nil
	case err != nil:
		return false, nil, err
	case slices.Contains(e.IDs, r.MessageID):
		linked, err = true, linkIDs(ctx, tx, []link{{r.MessageID, e.Key}})
	}
	return linked, []int{flag(e.Erased)}, err
}

// plain makes Bird's text fit for a column of either database.
func plain(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), 1000)], "\x00", ""), "")
}

// weightOf orders all reports: by rank, then by time, then a delivery first, and then
// by a hash of their words. So the heaviest is the same in whatever order they come.
func weightOf(r delivery.Report) int64 {
	const timeBits, hashBits = 44, 14
	weight := int64(r.Rank)<<timeBits | min(millisOf(r.At), 1<<timeBits-1)
	weight = weight<<1 | int64(flag(r.Delivered))
	return weight<<hashBits | int64(crc32.ChecksumIEEE([]byte(r.Status+r.Reason+r.Address))%(1<<hashBits))
}

func fateOf(r delivery.Report) DeliveryStatus {
	switch {
	case r.Delivered:
		return DeliveryDelivered
	case r.Failed:
		return DeliveryFailed
	}
	return DeliveryPending
}
