package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/option"
)

// Reader asks Bird what has become of messages.
type Reader struct {
	Client  *bird.Client
	Options []option.RequestOption
	// WantsDigit has the trace of a call read too, once that is over.
	WantsDigit bool
}

// Reading is what Bird has said of one message.
type Reading struct {
	Reports []Report
	Leg     Leg
	Digit   string
}

// source is how the messages of one list are read.
type source struct {
	// path follows the list's own.
	path string
	read func(Reader, context.Context, string) (Reading, error)
}

// sources has one for each list of the channel table.
var sources = map[string]source{
	channel.EmailsPath: {"/*/recipients", Reader.email}, channel.SMSPath: {"/*", Reader.sms},
	channel.WhatsAppPath: {"/*", Reader.whatsApp}, channel.LegsPath: {"/*", Reader.leg},
}

// Lane names the rate limit of reading the messages of a list.
func Lane(list string) string { return http.MethodGet + " " + list + sources[list].path }

// Read returns what has become of a message that a request sent. For a call, id is that of its
// leg. Where Bird has nothing to read, the error matches errors.ErrUnsupported. What was read
// before an error comes with it.
func (r Reader) Read(ctx context.Context, sent wire.Request, id string) (Reading, error) {
	list := channel.RouteOf(sent).List()
	if list == nil {
		return Reading{}, fmt.Errorf("bird: %w: Bird has no read for what %s sends", errors.ErrUnsupported, sent.Lane())
	}
	return sources[list.Path].read(r, ctx, id)
}

func (r Reader) email(ctx context.Context, id string) (Reading, error) {
	var reports []Report
	for to, err := range r.Client.Email.Recipients(ctx, id, r.Options...) {
		if err != nil {
			return Reading{}, err
		}
		reports = append(reports, Report{
			MessageID: id, RecipientID: to.ID, Address: to.Recipient, Status: string(to.Status), At: wire.Latest(to.ProcessedAt, to.DeliveredAt),
			Reason: strings.TrimSpace(to.BounceCode + " " + to.BounceDescription + " " + string(to.RejectionReason)),
		}.explained(statusesOf.Email)...)
	}
	return Reading{Reports: reports}, nil
}

func (r Reader) sms(ctx context.Context, id string) (Reading, error) {
	m, err := r.Client.SMS.Get(ctx, id, r.Options...)
	if err != nil {
		return Reading{}, err
	}
	report := Report{MessageID: id, Address: m.To, Status: string(m.Status), At: wire.Latest(m.CreatedAt, m.SentAt, m.DeliveredAt, m.LastError.OccurredAt)}
	if statusesOf.SMS[report.Status].Delivery == Failed {
		report.Reason = m.LastError.Code
	}
	return Reading{Reports: report.explained(statusesOf.SMS)}, nil
}

func (r Reader) whatsApp(ctx context.Context, id string) (Reading, error) {
	m, err := r.Client.WhatsApp.Get(ctx, id, r.Options...)
	if err != nil {
		return Reading{}, err
	}
	report := Report{
		MessageID: id, Address: cmp.Or(m.To.GroupID, m.To.PhoneNumber, m.To.BSUID), Status: string(m.Status), Reason: m.LastError.Code,
		At: wire.Latest(m.CreatedAt, m.SentAt, m.DeliveredAt, m.LastError.OccurredAt),
	}
	if !m.ReadAt.IsZero() && m.To.GroupID == "" {
		report.Status, report.At = "read", m.ReadAt
	}
	return Reading{Reports: report.explained(statusesOf.WhatsApp)}, nil
}
