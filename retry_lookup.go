package bird

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/oncebird/bird/internal/account"
	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/doubt"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/lookup"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/wire"
)

// This file drives a call's looks at Bird's list. The rules are in package doubt.

// lastLook is the time for a look that is past the call's limits, or that holds a turn at the rate limit.
const lastLook = 3 * time.Second

// Why a call ends without a resend, if its last look showed nothing in the way.
var (
	errWaitNotOver  = errors.New("it is not resent, as Bird's list may not show it yet")
	errNotRead      = errors.New("it is not resent, as Bird's list was not read in time, for its rate limit or its silence")
	errListedBefore = errors.New("it is not resent, as Bird's list has shown what may be it")
)

// errLookAgain ends an attempt before it is made, as the list no longer allows it.
var errLookAgain = errors.New("the list has to be read again")

// standing tells package doubt where the call is.
func (c *call) standing(ctx context.Context, resendAt time.Time, noResend bool) doubt.Call {
	s := c.Settings
	standing := doubt.Call{
		Trace: c.updateSearch(), Start: c.start, ResendAt: resendAt, End: c.end(ctx), NoResend: noResend,
		Wait: s.LookupWait, LongestBackoff: s.BackoffMax, Strict: s.StrictLookup,
	}
	if c.job != nil { // it goes on in later runs, so it has all of the key's time
		standing.Strict, standing.Queue = true, true
		standing.Start, standing.End = time.Time{}, c.op.ExpiresAt()
	} else if noResend {
		deadline, _ := ctx.Deadline()
		standing.End = wire.Earliest(deadline, wire.Latest(standing.End, time.Now().Add(lastLook)))
	}
	return standing
}

// look reads Bird's list for as long as the call's doubt asks for it, and until a time at most.
// It ends in Look if it could not finish. With that and with Stop, it gives the reason if there is one.
func (c *call) look(ctx context.Context, standing doubt.Call, until time.Time) (_ doubt.Action, obstacle error) {
	if standing.Trace != doubt.Unlisted {
		defer c.search.Leave()
	}
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	hasLooked, hasRead := false, false
	for {
		standing.Now = time.Now()
		if action := c.doubt.Next(standing); action != doubt.Look {
			c.lookedAt = standing.Now
			return action, obstacle
		}
		at, due := c.doubt.LookAt(standing), c.doubt.Due(standing)
		// A job stays only for a reading that is under way. Its queue waits for all else.
		leaves := standing.Queue && hasLooked && (!hasRead || due.After(standing.Now))
		if leaves || ctx.Err() != nil {
			return doubt.Look, cmp.Or(obstacle, c.whyNoReading(standing))
		}

		if c.gotIDs != nil { // no wait can add to that
			at, due = standing.Start, standing.Start
		}
		found := c.search.Look(ctx, at, due)
		if found.Sight == doubt.NotLooked && c.gotIDs == nil {
			continue
		}
		hasLooked, hasRead = true, hasRead || found.Sight.WasRead()
		found.IsBird = c.client.hasReachedBird.Load()
		standing.Now = found.Ended
		c.setDoubt(c.doubt.Saw(standing, found.Finding))
		obstacle = found.Obstacle
		if obstacle == nil && c.doubt.Listed {
			obstacle = errListedBefore
		}

		if found.Sight == doubt.Proof {
			return c.takeAsAnswer(c.Route.ListedAnswer(found.Proof)), nil
		}
		if c.gotIDs != nil {
			return c.takeAsAnswer(c.Route.AnswerWith(c.gotIDs)), nil
		}
	}
}

func (c *call) whyNoReading(standing doubt.Call) error {
	if c.doubt.Due(standing).Before(standing.Now) {
		return errNotRead
	}
	return errWaitNotOver
}

func (c *call) takeAsAnswer(answer Response) doubt.Action {
	c.answer = answer
	c.answer.PossibleDuplicate = c.doubt.MayBeDouble
	if c.Decode != nil {
		c.Decode(answer.Body)
	}
	return doubt.Accept
}

// lookAgain has the list read once more for a resend that had to wait. Its turn is kept for
// that, or those behind it would use up every window.
func (c *call) lookAgain(ctx context.Context) error {
	if c.search == nil || !c.doubt.InDoubt() || wire.Age(c.lookedAt, time.Now()) < doubt.StraightAfter {
		return nil
	}
	c.setDoubt(c.doubt.HeldUp())
	now := time.Now()
	if action, _ := c.look(ctx, c.standing(ctx, now, false), now.Add(lastLook)); action != doubt.Send {
		return errLookAgain
	}
	return nil
}

// updateSearch opens the call's search, or tells it of the last attempt.
func (c *call) updateSearch() doubt.Trace {
	if !c.doubt.InDoubt() || c.Settings.NoLookup || c.Key == "" {
		return doubt.Unlisted
	}
	if c.search == nil {
		sought, err := c.op.sought()
		if err != nil {
			return doubt.Unlisted
		}
		c.search = c.account.Lists.Watcher(c.Route.List()).Search(sought)
		c.search.Tell = teller(c.Settings)
	}
	marked := c.search.AnyMarked()
	var history account.History
	if marked && c.use != nil {
		history = c.use.History()
	}
	c.gotIDs = history.IDs
	if c.gotIDs != nil {
		c.setDoubt(c.doubt.With(history.Known).Resume(time.Now()).Went())
	}
	c.search.Doubt = periodOf(c.doubt.Record, c.start)
	c.search.Contested, c.search.Others = c.doubt.Conflict || history.Contested, history.Others
	if c.doubt.Ending != doubt.Unrecorded {
		c.search.TakeWitness(cmp.Or(c.lastBegan, c.doubt.Ended))
	}
	if c.job != nil {
		c.search.BackdateWitness(c.doubt.Until)
	}
	if marked {
		return doubt.Marked
	}
	return doubt.Unmarked
}

// teller returns what tells the hook and the logger of some settings about a read.
func teller(s *settings.Settings) func(context.Context, Attempt) {
	return (&attempt.Request{Settings: s}).Tell
}

// periodOf returns when a request may have taken effect, for a call that began at start.
func periodOf(known doubt.Record, start time.Time) proof.Period {
	// A doubt cannot begin in the future, so a clock that said so was ahead.
	period := proof.Period{From: wire.Earliest(known.Since, time.Now()), To: known.Since.Add(wire.KeyLifetime), ByBird: proof.ForResends(known.ByBird)}
	if known.OtherClock {
		period.Clock = proof.OtherProcess
	} else if known.Since.Before(start) {
		period.Clock = proof.EarlierCall
	}
	return period
}

// recall has a call under a key of the caller's start in the doubt that an earlier call with
// equal bytes left. If it returns true, [call.remember] must follow.
func (c *call) recall() bool {
	list := c.Route.List()
	if list == nil || !list.HasReference || c.Key == "" || c.op.hasMadeKey() || c.Settings.NoLookup {
		return false
	}
	c.use = c.client.keys.Begin(c.account.Name, c.Request.Request, c.start)
	if history := c.use.History(); history.Known.InDoubt() && !history.Answered {
		if sought, err := c.op.sought(); err == nil && sought.AnyMarked() {
			c.setDoubt(c.doubt.With(history.Known).Resume(c.start))
		}
	}
	return true
}

func (c *call) remember(accepted bool) {
	var ids []string
	if accepted {
		ids = c.Route.IDs(c.answer.Body)
	}
	c.use.End(ids, !c.answer.Reconciled)
}

// noteAcceptance makes a new message the witness of later look-ups. A call is none, as its leg may never register.
func (c *call) noteAcceptance(result *attempt.Result) {
	if list := c.Route.List(); list != nil && list.HasReference && !result.Response.Replayed {
		c.account.Lists.Watcher(list).Accepted(c.Route, result.Response, result.Began, result.Ended)
	}
}

// accountOf returns that of a request with some headers. One that comes through the
// client's RoundTripper can have credentials of its own.
func (c *Client) accountOf(header http.Header) *account.Account {
	key, workspace := header["Authorization"], header["X-Workspace-Id"]
	if key == nil && workspace == nil {
		return c.account
	}
	return c.others.Get(account.NameOf(slices.Concat(key, []string{""}, workspace)...), func() *account.Account {
		s := *c.settings
		s.Header = http.Header{}
		maps.Copy(s.Header, c.settings.Header)
		for _, name := range []string{"Authorization", "X-Workspace-Id"} {
			if values := header[name]; values != nil {
				s.Header[name] = slices.Clone(values)
			}
		}
		return c.newAccount(&s, new(pace.Pacer))
	})
}

// newAccount returns one whose lists are read under s, and never under a call's own options.
func (c *Client) newAccount(s *settings.Settings, pacer *pace.Pacer) *account.Account {
	return &account.Account{Pacer: pacer, Lists: lookup.NewLists(c.pageReader(s), s.BackoffMax)}
}

var pageReading = attempt.Reading{Expect: channel.Page, Lookup: true}

// pageReader reads each page with one attempt.
func (c *Client) pageReader(s *settings.Settings) lookup.Reader {
	return func(ctx context.Context, path string, timeout time.Duration) lookup.Reply {
		read, result := c.readOnce(ctx, path, s, pageReading, timeout)
		reply := lookup.Reply{
			Response: result.Response, Err: causesOf(result.Unexpected.Err, result.Failure, result.NotMade), Sight: sightOf(&result),
			TimedOut: errors.Is(result.Failure, ErrAttemptTimeout), RetryAt: result.RetryAt, Report: read.Report(1, &result),
		}
		room := pace.RoomOf(result.Response.Header, time.Now())
		reply.Quota = lookup.Quota{Size: room.Quota, Left: room.Left, Window: room.Window, ResetAt: room.ResetAt}
		return reply
	}
}

// sightOf says what a read that failed shows of the list.
func sightOf(result *attempt.Result) doubt.Sight {
	switch result.Response.Status {
	case http.StatusTooManyRequests:
		return doubt.OutOfQuota
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed:
		return doubt.Refused
	}
	body := bytes.TrimSpace(result.Response.Body)
	isCutShort := bytes.HasPrefix(body, []byte("{")) && !jsondec.Valid(body)
	if result.Mocked || errors.Is(result.Failure, attempt.ErrNotBirds) && !isCutShort {
		return doubt.NotAList
	}
	return doubt.Failing
}
