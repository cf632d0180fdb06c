package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
)

// Read asks Bird what has become of a message that a request sent. For a call, id is that
// of its leg. Where Bird has nothing to read, the error matches errors.ErrUnsupported.
func Read(ctx context.Context, c *bird.Client, r wire.Request, id string) ([]Report, error) {
	list := channel.RouteOf(r).List()
	if list == nil {
		return nil, fmt.Errorf("bird: %w: Bird has no read for what %s sends", errors.ErrUnsupported, r.Lane())
	}
	return readers[list.Path](ctx, c, id)
}

// readers has one for each list of the channel table.
var readers = map[string]func(context.Context, *bird.Client, string) ([]Report, error){
	channel.EmailsPath: emailReports, channel.SMSPath: smsReports, channel.WhatsAppPath: whatsAppReports, channel.LegsPath: legReports,
}

func emailReports(ctx context.Context, c *bird.Client, id string) (reports []Report, err error) {
	for r, err := range c.Email.Recipients(ctx, id) {
		if err != nil {
			return nil, err
		}
		reports = append(reports, Report{
			MessageID: id, RecipientID: r.ID, Address: r.Recipient, Status: string(r.Status), At: wire.Latest(r.ProcessedAt, r.DeliveredAt),
			Reason: strings.TrimSpace(r.BounceCode + " " + r.BounceDescription + " " + string(r.RejectionReason)),
		}.explained(statusesOf.Email)...)
	}
	return reports, nil
}

func smsReports(ctx context.Context, c *bird.Client, id string) ([]Report, error) {
	m, err := c.SMS.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	r := Report{MessageID: id, Address: m.To, Status: string(m.Status), At: wire.Latest(m.CreatedAt, m.SentAt, m.DeliveredAt, m.LastError.OccurredAt)}
	if statusesOf.SMS[r.Status].Fate == Failed {
		r.Reason = m.LastError.Code
	}
	return r.explained(statusesOf.SMS), nil
}

func whatsAppReports(ctx context.Context, c *bird.Client, id string) ([]Report, error) {
	m, err := c.WhatsApp.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	r := Report{
		MessageID: id, Address: cmp.Or(m.To.GroupID, m.To.PhoneNumber, m.To.BSUID), Status: string(m.Status), Reason: m.LastError.Code,
		At: wire.Latest(m.CreatedAt, m.SentAt, m.DeliveredAt, m.LastError.OccurredAt),
	}
	if !m.ReadAt.IsZero() && m.To.GroupID == "" {
		r.Status, r.At = "read", m.ReadAt
	}
	return r.explained(statusesOf.WhatsApp), nil
}

func legReports(ctx context.Context, c *bird.Client, id string) ([]Report, error) {
	leg, err := c.Voice.Legs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return Report{
		MessageID: id, Address: leg.To, Status: string(leg.Status), Reason: string(leg.RejectionReason),
		At: wire.Latest(leg.StartedAt, leg.AnsweredAt, leg.EndedAt),
	}.explained(statusesOf.Voice), nil
}
