package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/proof"
	"github.com/oncebird/bird/option"
)

const (
	sandbox  = "delivered@messagebird.dev"
	maxSends = 9
)

var codePattern = regexp.MustCompile(`^E[0-9]{5}$`)

// metadata is a user's own JSON, in which the library puts a key.
type metadata map[string]any

// answer is what came of one request.
type answer struct {
	bird.Response
	failed bool
	code   string
	at     time.Time
	body   struct {
		ID   string
		Data []struct {
			ID, Reference string
			Metadata      metadata
		}
	}
}

// inconclusive is true of an answer that is about the moment or the account.
func (a answer) inconclusive() bool {
	return a.failed && a.Status < 400 || a.Status >= 500 || a.code == "E01004" ||
		a.Status == http.StatusTooManyRequests || a.Status == http.StatusUnauthorized || a.Status == http.StatusPaymentRequired
}

func (a answer) String() string {
	if a.Status == 0 {
		return "no answer"
	}
	text := fmt.Sprint(a.Status)
	if a.code != "" {
		text += " " + a.code
	}
	if a.Replayed {
		text += ", replayed"
	}
	return text
}

type prober struct {
	client *bird.Client
	from   string
}

func (p prober) request(ctx context.Context, method, path string, body []byte, opts ...option.RequestOption) (a answer) {
	var content bird.RawBody
	if body != nil {
		content = bird.RawBody{ContentType: "application/json", Data: body}
	}
	err := p.client.Do(ctx, method, path, content, &a.body, append(opts, option.WithResponseInto(&a.Response))...)
	return a.ended(err)
}

// ended returns the answer with what its request's error says.
func (a answer) ended(err error) answer {
	a.failed, a.at = err != nil, time.Now()
	if refusal := new(bird.APIError); errors.As(err, &refusal) && codePattern.MatchString(refusal.Code) {
		a.code = refusal.Code
	}
	return a
}

func (p prober) list(ctx context.Context, reference string) answer {
	return p.request(ctx, http.MethodGet, "/v1/email/messages?reference="+url.QueryEscape(reference), nil)
}

// send posts an email. With no subject, it is one that Bird has to refuse.
func (p prober) send(ctx context.Context, key, reference, subject string) answer {
	body, _ := json.Marshal(struct { // strings always encode
		From      string   `json:"from"`
		To        []string `json:"to"`
		Subject   string   `json:"subject,omitempty"`
		Text      string   `json:"text"`
		Category  string   `json:"category"`
		Reference string   `json:"reference"`
		Metadata  metadata `json:"metadata"`
	}{p.from, []string{sandbox}, subject, "A check of idempotency.", "transactional", reference, metadata{proof.MetadataMark: reference}})
	return p.request(ctx, http.MethodPost, "/v1/email/messages", body, option.WithIdempotencyKey(key))
}
