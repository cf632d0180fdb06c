package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/manage"
)

func small(i int) bird.EmailSendParams {
	return bird.EmailSendParams{
		From: "hello@yourdomain.com", To: []string{fmt.Sprintf("delivered+%d@messagebird.dev", i)},
		Subject: "Welcome!", HTML: "<p>Thanks for signing up.</p>",
	}
}

func batch(n int) []bird.EmailSendParams { return several(n, small) }

// invoice is an email as a shop would write it.
func invoice(i int) bird.EmailSendParams {
	return bird.EmailSendParams{
		From: "Harbor Supply <orders@harbor.dev>", To: []string{fmt.Sprintf("Ada Customer <customer%d@harbor.dev>", i)},
		ReplyTo: []string{"desk@harbor.dev"}, Subject: fmt.Sprintf("Your invoice %06d", i), Category: bird.CategoryTransactional,
		HTML: "<h1>Thank you</h1><p>Your invoice over <b>€ 129.00</b> is paid.</p>", Text: "Thank you. Your invoice over € 129.00 is paid.",
		Tags: checkoutTags, Metadata: basket(i), Reference: fmt.Sprintf("invoice/%06d", i),
	}
}

func pickup(i int) bird.SMSSendParams {
	return bird.SMSSendParams{
		From: "+12025550143", To: fmt.Sprintf("+120255501%02d", i%100), Text: "Your parcel is at the desk, and can be fetched until six.",
		Category: bird.CategoryTransactional, Tags: checkoutTags, Metadata: basket(i),
	}
}

func contact(i int) manage.ContactCreateParams {
	return manage.ContactCreateParams{
		Email: fmt.Sprintf("customer%d@harbor.dev", i), ExternalID: fmt.Sprint("user_", i), FirstName: "Ada", LastName: "Customer",
		Data: map[string]any{"plan": "team", "seats": i},
	}
}

var checkoutTags = []bird.Tag{{Name: "flow", Value: "checkout"}}

func basket(i int) map[string]any { return map[string]any{"basket": fmt.Sprintf("bsk_%06d", i)} }

func withHTML(size int) []bird.EmailSendParams {
	const line = `<tr><td class="item" style="padding:8px;font-family:Arial">Café table &amp; two chairs</td><td align="right">€ 129.00</td></tr>` + "\n"
	emails := batch(1)
	emails[0].HTML = strings.Repeat(line, size/len(line))
	return emails
}

func withAttachment(size int) []bird.EmailSendParams {
	content := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(content))
	emails := batch(1)
	emails[0].Attachments = []bird.EmailAttachment{{Filename: "report.pdf", Content: content}}
	return emails
}

const (
	idAndStatus = `"id":"em_01aaaaaaaaaaaaaaaaaaaaaaaa","status":"accepted","category":"marketing"`
	accepted    = `{` + idAndStatus + `,"from":{"email":"hello@yourdomain.com"},"to":[{"email":"delivered+0@messagebird.dev"}],` +
		`"subject":"Welcome!","accepted_count":1,"processed_count":0,"delivered_count":0,"bounced_count":0,"complained_count":0,` +
		`"deferred_count":0,"rejected_count":0,"open_count":0,"click_count":0,"track_opens":true,"track_clicks":true,` +
		`"created_at":"2026-01-01T00:00:00Z"}`
)

func repeated(item string, n int) string { return strings.Repeat(","+item, n)[1:] }

func answerTo(emails int) []byte {
	if emails == 1 {
		return []byte(accepted)
	}
	return []byte(`{"data":[` + repeated("{"+idAndStatus+"}", emails) + `]}`)
}

// inMemory is a transport that reads each request through, as a real one would,
// and then gives a status and a body.
type inMemory func(*http.Request) (int, []byte)

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (answer inMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	buffer := buffers.Get().(*[32 << 10]byte)
	for err := error(nil); err == nil; {
		_, err = req.Body.Read(buffer[:])
	}
	buffers.Put(buffer)
	status, body := answer(req)
	return &http.Response{
		StatusCode: status, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
		Header: http.Header{"Content-Type": {"application/json"}},
	}, req.Body.Close()
}

// nowhere is the base URL of transports that use no socket.
const nowhere = "http://127.0.0.1:1"

// accepting has a peer send emails in memory.
func accepting(p maker, emails []bird.EmailSendParams) func() {
	body := answerTo(len(emails))
	send := p(setup{url: nowhere, transport: inMemory(func(*http.Request) (int, []byte) { return http.StatusAccepted, body })})
	return func() { check(send(context.Background(), emails...)) }
}

// acceptAll is a server that does next to nothing, so that the sender is what is measured.
func acceptAll(w http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	if req.Method == http.MethodGet {
		_, _ = io.WriteString(w, `{"id":"ws_1"}`)
		return
	}
	w.WriteHeader(http.StatusAccepted)
	if strings.HasSuffix(req.URL.Path, "batches") {
		_, _ = w.Write(answerTo(100))
	} else {
		_, _ = io.WriteString(w, accepted)
	}
}

// answering starts a server that is acceptAll after a time.
func answering(after time.Duration) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(after)
		acceptAll(w, req)
	}))
}
