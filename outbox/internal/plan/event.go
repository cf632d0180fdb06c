package plan

import (
	"time"

	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/outbox/internal/model"
)

// Announcement is an event of the outbox's workspace that says that Bird accepted a message.
type Announcement struct {
	MessageID string
	// Lane is that of the channel's single sends.
	Lane string
	At   time.Time
}

// Announced takes events as proof for the entries of a parcel.
func Announced(p model.Parcel, byMark map[string][]Announcement, m Moment) []model.Parcel {
	proven := map[string][]model.Acceptance{}
	for _, e := range p.Entries {
		for _, a := range byMark[e.Key] {
			if a.proves(e, p.Request) {
				proven[e.Key] = append(proven[e.Key], model.Acceptance{IDs: []string{a.MessageID}, By: model.ByEvent})
			}
		}
	}
	if len(proven) == 0 {
		return []model.Parcel{p}
	}
	return Tidy(Accept(p, proven, m), m)
}

func (a Announcement) proves(e model.Entry, r model.Request) bool {
	sameChannel := e.Content.Lane() == a.Lane || e.Erased && e.Content.Path == "" && !e.Content.IsBatch
	// An event comes with no reading of Bird's clock.
	period := periodOver(r.Span().With(e.Doubt), r.Doubt.ByBird.With(e.DoubtByBird), proof.OtherProcess)
	return sameChannel && e.ConflictAt.IsZero() && period.MayHold(a.At, 0)
}
