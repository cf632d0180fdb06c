package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

const oddKey = `<b>a&key=?#%/..`

// desk is a console in front of an outbox with one entry of each kind.
type desk struct {
	t       *testing.T
	srv     *birdtest.Server
	box     *dbtest.Box
	handler http.Handler
}

func mail(key, group string, to ...string) outbox.Message {
	return outbox.Message{Key: key, Group: group, Params: bird.EmailSendParams{From: "shop@harbor.dev", To: to, Subject: "<i>About</i> " + key, Text: "A private body."}}
}

func openDesk(t *testing.T, db *dbtest.DB) *desk {
	d := &desk{t: t, srv: db.Server(birdtest.WithDeliveryTime(0))}
	d.box = db.Open(d.srv.Client(), outbox.WithListLag(0), outbox.WithBackoff(time.Millisecond, time.Millisecond))
	d.handler = console.Handler(d.box.Box, console.WithActions())
	return d
}

func each(t *testing.T, test func(*testing.T, *desk)) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		d.srv.Inject(birdtest.StatusAfter(500))
		d.send(outbox.Message{Key: "call", Params: bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550178", Sequence: bird.Say("A private body.", "en")}},
			outbox.Message{Key: "then mail", Params: mail("", "", "ada@harbor.dev").Params, Fallback: outbox.Fallback{For: "call", After: time.Hour}})
		d.srv.Inject(birdtest.Unavailable(), birdtest.DropAfter())
		d.send(mail("receipt", "t/1", "ada@harbor.dev", "bounce@messagebird.dev"))
		d.send(mail(oddKey, "t/1", "nobody"), d.old("old/1"), d.old("old/2"))
		_, err := d.box.Refresh(t.Context(), "receipt")
		require.NoError(t, err)
		test(t, d)
	})
}

func (d *desk) send(messages ...outbox.Message) {
	_, err := d.box.Add(d.t.Context(), messages...)
	require.NoError(d.t, err)
	require.NoError(d.t, d.box.Drain(d.t.Context()))
}

// old returns a message that ends unresolved without having gone.
func (d *desk) old(key string) outbox.Message {
	op, err := d.srv.Client().Email.PrepareSend(mail(key, "", "bo@harbor.dev").Params.(bird.EmailSendParams),
		option.WithIdempotencyKey(key), option.WithInDoubtSince(time.Now().Add(-4*time.Hour)))
	require.NoError(d.t, err)
	return outbox.Message{Params: op, Group: "t/2"}
}

type page struct {
	status         int
	html, location string
}

var (
	tag       = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)
	hidden    = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)
	href      = regexp.MustCompile(`href="(\?[^"]*)"`)
	refreshes = regexp.MustCompile(`<div id="page" data-refresh`)
	action    = regexp.MustCompile(`method="post" action="([^"]*)"`)
)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.html, " "))), " ")
}

func (d *desk) serve(r *http.Request) page {
	w := httptest.NewRecorder()
	d.handler.ServeHTTP(w, r)
	return page{w.Code, w.Body.String(), w.Header().Get("Location")}
}

func (d *desk) get(query string) page {
	return d.serve(httptest.NewRequestWithContext(d.t.Context(), http.MethodGet, "/admin/mail"+query, nil))
}

func (d *desk) search(text string) string { return d.get("?q=" + url.QueryEscape(text)).text() }

// submit sends the form of a confirmation, as a browser on a site would, and follows a redirect.
func (d *desk) submit(confirmation page, site string) page {
	answer := d.post(confirmation, "Sec-Fetch-Site", site)
	if answer.status == http.StatusSeeOther {
		return d.get(answer.location)
	}
	return answer
}

func (d *desk) post(confirmation page, header, value string) page {
	form := url.Values{}
	for _, field := range hidden.FindAllStringSubmatch(confirmation.html, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	target := action.FindStringSubmatch(confirmation.html)
	require.NotNil(d.t, target, confirmation.text())
	r := httptest.NewRequestWithContext(d.t.Context(), http.MethodPost, "/admin/mail"+html.UnescapeString(target[1]), strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set(header, value)
	return d.serve(r)
}

func (d *desk) do(query string) string { return d.submit(d.get(query), "same-origin").text() }

func TestSearch_TakesAnAddressAKeyAGroupOrAnID(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		for text, want := range map[string]string{
			" Ada <ADA@harbor.dev>":  "receipt Email ada@harbor.dev, bounce@messagebird.dev Delivered .* then mail .* Not sent yet",
			"bounce@messagebird.dev": "receipt .* Undelivered",
			"old/1":                  "the 3 hours in which it could be repeated safely ran out.* Bird lists no proof",
			"+1 202-555-0178":        "call Call .* Unresolved",
			"202 555 0178":           "Nothing was found The address has no \\+ and country code",
			"cy@harbor.dev":          "has no message for this address",
			"what\x00\xff":           "Search for a whole email address",
			`"receipt"`:              "Partly delivered .* bounce@messagebird.dev bounced .*550 .* Tried, and nothing went 503 .* it may have gone no answer .* Found in Bird's list",
			d.srv.Emails()[0].ID:     "Email receipt Partly delivered",
			oddKey:                   "Rejected It was never sent. The address or number is not valid.* Error in full .*to\\[0\\]",
			"call":                   "Unresolved It may or may not have gone.* Look-alikes .* " + d.srv.Calls()[0].ID + " Chain of fallbacks .* then mail If call has not reached them in 60 minutes",
			"t/":                     "Groups that start with it .* t/1 2 of 2 0 1 1 0 t/2",
			"t/2":                    "Group t/2 .* These may have gone.* old/1 .* bo@harbor.dev",
		} {
			assert.Regexp(t, want, d.search(text), text)
		}
		assert.Regexp(t, "Needs a person 3 unresolved 1 rejected in the last hour .* Single emails POST /v1/email/messages 1 0 0 1 .* t/1", d.get("").text())
		for query, status := range map[string]int{"?key=none": 404, "?group=none": 404, "?state=done": 400, "?state=": 400, "?state=pending&after=x": 400, "?do=x&key=call": 400} {
			assert.Equal(t, status, d.get(query).status, query)
		}
	})
}

func TestEveryLinkWorksAndChangesNothingAndNoPageHasABody(t *testing.T) {
	testkit.Long(t)
	each(t, func(t *testing.T, d *desk) {
		var many []outbox.Message
		for i := range 60 {
			many = append(many, mail(fmt.Sprint("many/", i), fmt.Sprint("g&", i), "cy@harbor.dev"))
		}
		d.send(many...)
		before, requests := d.box.Count(t), len(d.srv.Requests())
		seen, queue := map[string]bool{"?": true}, []string{"?"}
		for ; len(queue) > 0; queue = queue[1:] {
			p := d.get(queue[0])
			require.Equal(t, http.StatusOK, p.status, "%s: %s", queue[0], p.text())
			require.NotRegexp(t, `private body|<i>|<b>a&|(src|href|action)="(/|http)`, p.html, queue[0])
			for _, link := range href.FindAllStringSubmatch(p.html, -1) {
				if query := html.UnescapeString(link[1]); !seen[query] {
					seen[query], queue = true, append(queue, query)
				}
			}
		}
		for _, key := range []string{"many/0", "many/59", oddKey} {
			assert.True(t, seen["?key="+url.QueryEscape(key)], key)
		}
		assert.Equal(t, before, d.box.Count(t))
		assert.Len(t, d.srv.Requests(), requests)
	})
}

func TestActions_NeedTheOptionAConfirmationAndTheSameSite(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		confirmation := d.get("?do=retry&key=call")
		assert.Regexp(t, "Retry call, to \\+12025550178\\? .* This can send it twice .* check those first: "+d.srv.Calls()[0].ID, confirmation.text())
		for _, site := range []string{"cross-site", "same-site"} {
			assert.Equal(t, http.StatusForbidden, d.submit(confirmation, site).status)
		}
		assert.Equal(t, http.StatusBadRequest, d.serve(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/?do=retry&key=call", nil)).status)

		d.handler = console.Handler(d.box.Box)
		assert.Equal(t, http.StatusForbidden, d.submit(confirmation, "same-origin").status)
		assert.NotContains(t, d.get("?key=call").html+d.get("?group=t/2").html+d.get("?q=bo@harbor.dev").html, `do=`)
		assert.Equal(t, outbox.StateUnresolved, d.box.Entry(t, "call").State)
	})
}

func TestRetry_SentAgainDoesNotRingAgain(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		confirmation := d.get("?do=retry&key=call")
		assert.Contains(t, d.submit(confirmation, "same-origin").text(), "Pending again")
		d.srv.Inject(birdtest.StatusAfter(500))
		d.send()
		require.Equal(t, outbox.StateUnresolved, d.box.Entry(t, "call").State)

		assert.Equal(t, http.StatusConflict, d.submit(confirmation, "same-origin").status)
		d.send()
		assert.Len(t, d.srv.Calls(), 2)
	})
}

func TestActions_OnManyTakeOnlyWhatWasCounted(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		confirmation := d.get("?do=retry&state=unresolved&group=t/2&within=1h")
		assert.Regexp(t, "Retry the 2 entries that ended unresolved in t/2\\? .* twice", confirmation.text())
		time.Sleep(5 * time.Millisecond)
		d.send(d.old("old/3"))
		assert.Contains(t, d.submit(confirmation, "same-origin").text(), "Pending again: 2 entries")
		d.send()
		assert.Len(t, d.srv.Emails(), 3)

		assert.Contains(t, d.do("?do=abandon&state=unresolved"), "Abandoned: 2 entries")
		assert.Contains(t, d.do("?do=resolve&key=call"), "Marked as sent by a person")
		assert.Contains(t, d.do("?do=retry&state=rejected"), "Pending again: 1 entry")
		assert.Contains(t, d.do("?do=pause&group=t/1"), "Paused")
		assert.Contains(t, d.search(oddKey), "Sending has been paused")
		assert.Contains(t, d.do("?do=cancel&group=t/1"), "Canceled")
		assert.Contains(t, d.do("?do=resume&group=t/1"), "Resumed")
		assert.Contains(t, d.do("?do=cancel&key=then+mail"), "it was canceled first")
		assert.Equal(t, outbox.Counts{Accepted: 4, Abandoned: 1, Canceled: 2}, d.box.Count(t))
	})
}

func TestErase_SaysWhatIsStillInDoubt(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		_, err := d.box.Add(t.Context(), d.old("old/3"))
		require.NoError(t, err)
		assert.Contains(t, d.do("?do=erase&address=bo@harbor.dev"), "Erased: 2 entries 1 entry in doubt may have gone")
		assert.Contains(t, d.search("old/3"), "It is erased as soon as it settles")
		assert.Equal(t, http.StatusConflict, d.get("?do=erase&group=t/2").status)
		d.send()
		assert.Contains(t, d.search("bo@harbor.dev"), "Nothing was found")
		assert.NotContains(t, d.do("?do=erase&key=receipt"), "@")
	})
}
