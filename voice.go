package bird

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/option"
)

// VoiceService places calls and follows them.
type VoiceService struct {
	Calls *VoiceCallsService
	Legs  *VoiceLegsService
}

// VoiceCallsService places calls.
type VoiceCallsService struct {
	client *Client
}

// Create places a call. A nil error means that Bird accepted it, not that it
// dials; follow InitialLegID with [VoiceLegsService.Wait].
func (s *VoiceCallsService) Create(ctx context.Context, params VoiceCallsCreateParams, opts ...option.RequestOption) (*VoiceCall, error) {
	return do[VoiceCall](ctx, s.client, params.request(), opts)
}

// PrepareCreate freezes what Create would send, for [Client.Submit] with a
// [*VoiceCall]. It does no I/O.
func (s *VoiceCallsService) PrepareCreate(params VoiceCallsCreateParams, opts ...option.RequestOption) (*Operation, error) {
	return s.client.prepare(params.request(), opts)
}

// VoiceLegsService reads legs. A leg is one connection of a call, and is where
// the call's progress shows.
type VoiceLegsService struct {
	client *Client
}

// Get returns one leg. Until the leg has registered, expect a 404.
func (s *VoiceLegsService) Get(ctx context.Context, id string, opts ...option.RequestOption) (*VoiceLeg, error) {
	return do[VoiceLeg](ctx, s.client, itemRequest(http.MethodGet, channel.LegsPath, id, ""), opts)
}

// Wait polls a leg until its status is [VoiceLegStatus.Final], in the way of
// [EmailService.Wait]. A call that fails before its leg registers never becomes
// readable, and ends in a 404.
func (s *VoiceLegsService) Wait(ctx context.Context, id string, opts ...option.RequestOption) (*VoiceLeg, error) {
	final := func(leg *VoiceLeg) bool { return leg.Status.Final() }
	return wait(ctx, s.client, itemRequest(http.MethodGet, channel.LegsPath, id, ""), final, opts)
}

// VoiceLegsListParams filters and pages a list of legs. Zero fields are not sent.
type VoiceLegsListParams struct {
	// Limit is the size of a page, 1 to 100, and not of the whole list.
	Limit         int
	StartingAfter string
	// EndingBefore makes List page towards newer legs.
	EndingBefore string

	// Statuses, when empty, are all the known ones. Bird's own default would
	// leave out the legs that are live.
	Statuses   []VoiceLegStatus
	Direction  VoiceDirection
	CallID     string
	SIPTrunkID string
	// From and To are whole numbers. Number is a fragment of either.
	From   string
	To     string
	Number string
	Tags   []string
	// StartedAfter and StartedBefore are both inclusive.
	StartedAfter  time.Time
	StartedBefore time.Time
}

func (p VoiceLegsListParams) query() *query {
	statuses := make([]string, len(p.Statuses))
	for i, status := range p.Statuses {
		statuses[i] = string(status)
	}
	q := pageQuery(p.Limit, p.StartingAfter, p.EndingBefore)
	q.add("status", cmp.Or(strings.Join(statuses, ","), channel.AllLegs))
	q.add("direction", string(p.Direction))
	q.add("call_id", p.CallID)
	q.add("sip_trunk_id", p.SIPTrunkID)
	q.addTyped("from", p.From, pasted.Phone)
	q.addTyped("to", p.To, pasted.Phone)
	q.add("number", pasted.PhoneFragment(p.Number))
	q.add("tag", p.Tags...)
	q.addTime("started_after", p.StartedAfter)
	q.addTime("started_before", p.StartedBefore)
	return q
}

var listLegs = request{Method: http.MethodGet, Path: channel.LegsPath}

// List yields every matching leg, live ones too, latest start first. It ends
// after an error.
func (s *VoiceLegsService) List(ctx context.Context, params VoiceLegsListParams, opts ...option.RequestOption) iter.Seq2[*VoiceLeg, error] {
	return list[VoiceLeg](ctx, s.client, listLegs, params.query(), opts)
}

// ListPage returns one page of what List yields.
func (s *VoiceLegsService) ListPage(ctx context.Context, params VoiceLegsListParams, opts ...option.RequestOption) (*Page[VoiceLeg], error) {
	return page[VoiceLeg](ctx, s.client, listLegs, params.query(), opts)
}
