package bird_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

func TestCreateCall_IsPlacedOnceAndFollowedToItsEnd(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		voice := srv.Client().Voice
		srv.Inject(birdtest.DropAfter())
		call, err := voice.Calls.Create(t.Context(), testkit.Reminder())
		require.NoError(t, err)
		require.Len(t, srv.Calls(), 1)
		assert.Equal(t, srv.Calls()[0].ID, call.ID)

		leg, err := voice.Legs.Wait(t.Context(), call.InitialLegID)
		require.NoError(t, err)
		assert.Equal(t, bird.LegStatusAnswered, leg.Status)
		assert.EqualValues(t, 20_000, *leg.DurationMS)
	}, birdtest.WithListLag(2*time.Second), birdtest.WithDeliveryTime(20*time.Second))
}

func TestCreateCall_NeedsExactlyOneSequence(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client()
	both := testkit.Reminder()
	both.Sequence.Definition = bird.Say("Hello", "en").Definition
	for _, params := range []bird.VoiceCallsCreateParams{{From: "+12025550143", To: "+12025550178"}, both} {
		_, err := client.Voice.Calls.Create(t.Context(), params)
		require.ErrorContains(t, err, "exactly one")
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
	}
	assert.Empty(t, srv.Requests())
}

func TestListLegs_IncludesLiveOnes(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		voice, busy := srv.Client().Voice, testkit.Reminder()
		busy.To = "+12025550199"
		_, err := voice.Calls.Create(t.Context(), busy)
		require.NoError(t, err)
		time.Sleep(time.Second)
		live, err := voice.Calls.Create(t.Context(), testkit.Reminder())
		require.NoError(t, err)

		type params = bird.VoiceLegsListParams
		type statuses = []bird.VoiceLegStatus
		ringing, ended := statuses{bird.LegStatusRinging}, statuses{bird.LegStatusNoAnswer}
		for _, row := range []struct {
			params params
			want   statuses
		}{
			{params{Limit: 1}, statuses{bird.LegStatusRinging, bird.LegStatusNoAnswer}},
			{params{Statuses: statuses{bird.LegStatusNoAnswer, bird.LegStatusFailed}}, ended},
			{params{CallID: live.ID, Direction: "outbound"}, ringing},
			{params{From: busy.From, To: busy.To}, ended},
			{params{Number: "0178"}, ringing},
			{params{StartedAfter: time.Now()}, ringing},
			{params{StartedBefore: time.Now().Add(-time.Second)}, ended},
			{params{Tags: []string{"a"}}, nil},
		} {
			var got statuses
			for _, leg := range testkit.Collect(t, voice.Legs.List(t.Context(), row.params)) {
				got = append(got, leg.Status)
			}
			assert.Equal(t, row.want, got, "%+v", row.params)
		}
		page, err := voice.Legs.ListPage(t.Context(), params{})
		require.NoError(t, err)
		assert.Len(t, page.Data, 2)
	}, birdtest.WithCallResult("+12025550199", bird.LegStatusNoAnswer))
}
