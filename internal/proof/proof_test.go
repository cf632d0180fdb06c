package proof_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oncebird/bird/internal/proof"
)

var since = time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)

func sought(sent ...proof.Outline) *proof.Sought {
	s := &proof.Sought{Sent: sent, Doubt: proof.Period{From: since, To: since.Add(3 * time.Hour)}}
	for range sent {
		s.Keys = append(s.Keys, "k")
	}
	return s
}

func describe(e proof.Evidence) string {
	switch {
	case e.Proven():
		return "proof"
	case len(e.MayBeOurs) > 0:
		return "short"
	}
	return "nothing"
}

func TestWeigh_OneMessage(t *testing.T) {
	type outline = proof.Outline
	var (
		byReference = outline{Reference: "k", Recipients: "ida", Sender: "shop", Subject: "Hi"}
		byMetadata  = outline{Reference: "own", MetadataKey: "k", HasMetadata: true, Recipients: "ida"}
		bySpare     = outline{Reference: "own", MetadataKey: "old", SpareKey: "k", HasMetadata: true}
		unmarked    = outline{Recipients: "ida", Subject: "Hi"}

		otherProcess = func(s *proof.Sought) { s.Doubt.Clock = proof.OtherProcess }
		uniqueKey    = func(s *proof.Sought) { s.UniqueKey = true }
		earlierCall  = func(s *proof.Sought) { s.Doubt.Clock = proof.EarlierCall }
	)
	for name, row := range map[string]struct {
		sent, listed outline
		// after is when the row was created, and skew how far Bird's clock is ahead.
		after, skew time.Duration
		change      func(*proof.Sought)
		want        string
	}{
		"the same":                {sent: byReference, listed: byReference, want: "proof"},
		"another reference":       {sent: byReference, listed: outline{Reference: "K", Recipients: "ida"}, want: "nothing"},
		"another recipient":       {sent: byReference, listed: outline{Reference: "k", Recipients: "bo"}, want: "short"},
		"another sender":          {sent: byReference, listed: outline{Reference: "k", Sender: "bank"}, want: "short"},
		"another subject":         {sent: byReference, listed: outline{Reference: "k", Subject: "Bye"}, want: "short"},
		"nothing to compare":      {sent: outline{Reference: "k"}, listed: byReference, want: "proof"},
		"after a key conflict":    {sent: byReference, listed: byReference, change: func(s *proof.Sought) { s.Contested = true }, want: "short"},
		"3 s older":               {sent: byReference, listed: byReference, after: -3 * time.Second, want: "proof"},
		"4 s older":               {sent: byReference, listed: byReference, after: -4 * time.Second, want: "short"},
		"older, and it differs":   {sent: byReference, listed: outline{Reference: "k", Recipients: "bo"}, after: -4 * time.Second, want: "nothing"},
		"older, another clock":    {sent: byReference, listed: byReference, after: -2 * time.Minute, change: otherProcess, want: "short"},
		"rewritten, a unique key": {sent: byReference, listed: outline{Reference: "k", Recipients: "bo"}, change: uniqueKey, want: "proof"},
		"too old for any clock":   {sent: byReference, listed: byReference, after: -3 * time.Minute, change: otherProcess, want: "nothing"},
		"older, a unique key":     {sent: byReference, listed: byReference, after: -time.Hour, change: uniqueKey, want: "proof"},
		"after the key's life":    {sent: byReference, listed: byReference, after: 4 * time.Hour, want: "nothing"},
		"Bird's clock is behind":  {sent: byReference, listed: byReference, after: -time.Hour, skew: -time.Hour, want: "proof"},
		"older by Bird's clock":   {sent: byReference, listed: byReference, skew: time.Minute, want: "short"},
		"much older by Bird's":    {sent: byReference, listed: byReference, skew: time.Hour, want: "nothing"},
		"a clock set since":       {sent: byReference, listed: byReference, skew: time.Hour, change: earlierCall, want: "short"},

		"in metadata":              {sent: byMetadata, listed: byMetadata, want: "proof"},
		"in the spare place":       {sent: bySpare, listed: bySpare, want: "proof"},
		"whose metadata it copied": {sent: bySpare, listed: outline{Reference: "own", MetadataKey: "old", HasMetadata: true}, want: "nothing"},
		"another's metadata":       {sent: byMetadata, listed: outline{Reference: "own", MetadataKey: "j", HasMetadata: true}, want: "nothing"},
		"metadata, no mark":        {sent: byMetadata, listed: outline{Reference: "own", HasMetadata: true}, want: "nothing"},
		"metadata not echoed":      {sent: byMetadata, listed: outline{Reference: "own", Recipients: "ida"}, want: "short"},

		"unmarked":                  {sent: unmarked, listed: unmarked, want: "short"},
		"unmarked, another subject": {sent: unmarked, listed: outline{Recipients: "ida", Subject: "Bye"}, want: "nothing"},
		"unmarked, another's mark":  {sent: unmarked, listed: outline{Reference: "j", Recipients: "ida"}, want: "nothing"},
		"unmarked, before":          {sent: unmarked, listed: unmarked, after: -4 * time.Second, want: "nothing"},
		"unmarked, after":           {sent: unmarked, listed: unmarked, after: 5 * time.Second, want: "short"},
	} {
		s := sought(row.sent)
		if row.change != nil {
			row.change(s)
		}
		row.listed.CreatedAt = since.Add(row.after)
		assert.Equal(t, row.want, describe(s.Weigh([]*outline{&row.listed}, row.skew)), name)
	}
}

func TestWeigh_Batch(t *testing.T) {
	to := func(recipient, reference string) proof.Outline {
		return proof.Outline{Reference: reference, Recipients: recipient, CreatedAt: since}
	}
	ida, bo, national, unmarked := to("ida", "k"), to("bo", "k"), to("", "k"), to("cy", "own")
	for name, row := range map[string]struct {
		sent         []proof.Outline
		listed       []*proof.Outline
		allOrNothing bool
		want         []*proof.Outline
	}{
		"in the order of the request": {[]proof.Outline{ida, bo}, []*proof.Outline{&bo, &ida}, false, []*proof.Outline{&ida, &bo}},
		"one row proves one copy":     {[]proof.Outline{ida, ida}, []*proof.Outline{&ida}, false, []*proof.Outline{&ida, nil}},
		"the more alike goes first":   {[]proof.Outline{national, bo}, []*proof.Outline{&bo, &ida}, false, []*proof.Outline{&ida, &bo}},
		"one vouches for the rest":    {[]proof.Outline{ida, unmarked}, []*proof.Outline{&ida, &unmarked}, true, []*proof.Outline{&ida, &unmarked}},
		"or for no other":             {[]proof.Outline{ida, unmarked}, []*proof.Outline{&ida, &unmarked}, false, []*proof.Outline{&ida, nil}},
	} {
		s := sought(row.sent...)
		s.AllOrNothing = row.allOrNothing
		assert.Equal(t, row.want, s.Weigh(row.listed, 0).Proof, name)
	}
}
