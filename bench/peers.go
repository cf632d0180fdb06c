package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

// setup is what the peers have in common.
type setup struct {
	url string
	// transport is nil to have each peer use its own default.
	transport http.RoundTripper
	// hurry takes the waits out of retries.
	hurry bool
	// option is for bird, and can be nil.
	option option.RequestOption
}

// sender sends one email, or several as a batch.
type sender func(context.Context, ...bird.EmailSendParams) error

type maker func(setup) sender

type peer struct {
	name string
	make maker
}

var peers = []peer{{"By hand", byHand}, {"go-retryablehttp", retryable}, {"bird", withBird}}

// attemptTimeout is the default of the client.
const attemptTimeout = time.Minute

func (s setup) with(o option.RequestOption) setup {
	s.option = o
	return s
}

func (s setup) client() *bird.Client {
	opts := []option.RequestOption{
		option.WithAPIKey(birdtest.APIKey), option.WithBaseURL(s.url), option.WithHTTPClient(&http.Client{Transport: s.transport}),
	}
	if s.hurry {
		opts = append(opts, option.WithBackoff(1, 1))
	}
	return must(bird.NewClient(append(opts, s.option)...))
}

func withBird(s setup) sender {
	client := s.client()
	return func(ctx context.Context, emails ...bird.EmailSendParams) (err error) {
		if len(emails) == 1 {
			_, err = client.Email.Send(ctx, emails[0])
		} else {
			_, err = client.Email.SendBatch(ctx, bird.EmailSendBatchParams{Messages: emails})
		}
		return err
	}
}

// byHand is one attempt with net/http, encoding/json and a context timeout. It
// makes no idempotency key.
func byHand(s setup) sender {
	client := &http.Client{Transport: s.transport}
	return func(ctx context.Context, emails ...bird.EmailSendParams) error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		path, body := encode(emails)
		req := must(http.NewRequestWithContext(ctx, http.MethodPost, s.url+path, bytes.NewReader(body)))
		authorize(req.Header)
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		return decode(resp, len(emails))
	}
}

// retryable has an idempotency key, and bird's numbers of retries and waits.
func retryable(s setup) sender {
	client := retryablehttp.NewClient()
	client.Logger, client.HTTPClient.Timeout = nil, attemptTimeout
	client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = 5, 250*time.Millisecond, 8*time.Second
	if s.hurry {
		client.RetryWaitMin, client.RetryWaitMax = 1, 1
	}
	if s.transport != nil {
		client.HTTPClient.Transport = s.transport
	}
	return func(ctx context.Context, emails ...bird.EmailSendParams) error {
		path, body := encode(emails)
		req := must(retryablehttp.NewRequestWithContext(ctx, http.MethodPost, s.url+path, body))
		authorize(req.Header)
		req.Header.Set("Idempotency-Key", uuid.NewString())
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		return decode(resp, len(emails))
	}
}

func authorize(header http.Header) {
	header.Set("Authorization", "Bearer "+birdtest.APIKey)
	header.Set("Content-Type", "application/json")
}

type (
	wireEmail struct {
		From        string     `json:"from"`
		To          []string   `json:"to"`
		Subject     string     `json:"subject"`
		HTML        string     `json:"html"`
		Reference   string     `json:"reference,omitempty"`
		Attachments []wireFile `json:"attachments,omitempty"`
	}
	wireFile struct {
		Filename string `json:"filename"`
		Content  []byte `json:"content"`
	}
)

func toWire(p *bird.EmailSendParams) wireEmail {
	email := wireEmail{From: p.From, To: p.To, Subject: p.Subject, HTML: p.HTML, Reference: p.Reference}
	for _, file := range p.Attachments {
		email.Attachments = append(email.Attachments, wireFile{file.Filename, file.Content})
	}
	return email
}

func encode(emails []bird.EmailSendParams) (path string, body []byte) {
	if len(emails) == 1 {
		return "/v1/email/messages", must(json.Marshal(toWire(&emails[0])))
	}
	messages := make([]wireEmail, len(emails))
	for i := range emails {
		messages[i] = toWire(&emails[i])
	}
	return "/v1/email/batches", must(json.Marshal(map[string][]wireEmail{"messages": messages}))
}

// decode fills the same types as the client does.
func decode(resp *http.Response, emails int) error {
	switch {
	case resp.StatusCode/100 != 2:
		return fmt.Errorf("status %d", resp.StatusCode)
	case emails == 1:
		return json.NewDecoder(resp.Body).Decode(new(bird.EmailMessage))
	}
	return json.NewDecoder(resp.Body).Decode(new(bird.EmailBatch))
}
