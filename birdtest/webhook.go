package birdtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/oncebird/bird/internal/pasted"
)

// WebhookSecret is a well-formed secret for tests.
const WebhookSecret = "whsec_YmlyZHRlc3Qgc2lnbnMgd2l0aCB0aGlzIGtleQ=="

const (
	webhookAttempts = 8
	webhookTimeout  = 15 * time.Second
)

// subscriber receives events. That of the options gets all, of every workspace.
type subscriber struct {
	key    []byte
	url    string
	client *http.Client
}

// WithWebhookURL posts every event to an endpoint, signed with a whsec_ secret.
// Events go one at a time. One that gets no 2xx is tried 8 times under the same
// webhook-id, after 1 s and then twice as long each time, far sooner than Bird does.
func WithWebhookURL(endpoint, secret string) Option {
	return withWebhook(endpoint, secret, &http.Transport{DisableKeepAlives: true})
}

// WithWebhookHandler is [WithWebhookURL] without a socket.
func WithWebhookHandler(handler http.Handler, secret string) Option {
	return withWebhook("http://127.0.0.1/", secret, handlerTransport{handler})
}

func withWebhook(endpoint, secret string, transport http.RoundTripper) Option {
	return func(c *config) error {
		if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return fmt.Errorf("the webhook URL %q must look like http://host/path", endpoint)
		}
		key, err := pasted.SigningKey(secret)
		if err != nil {
			return fmt.Errorf("the webhook secret %w", err)
		}
		c.webhook = &subscriber{key: key, url: endpoint, client: webhookClient(transport)}
		return nil
	}
}

func webhookClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// WithWebhookDisorder delivers events as Bird is reported to: more than once, and in
// no order. Each goes 1 to copies times under one webhook-id, and each copy is late
// by up to spread. Equal seeds draw the same numbers.
func WithWebhookDisorder(seed uint64, copies int, spread time.Duration) Option {
	return func(c *config) error {
		if copies < 1 || spread < 0 {
			return errors.New("disorder needs at least one copy, and a spread that is not negative")
		}
		c.disorder = &disorder{rand.New(rand.NewPCG(seed, 0)), copies, spread}
		return nil
	}
}

type disorder struct {
	random *rand.Rand
	copies int
	spread time.Duration
}

// delays returns how late each copy of an event is. It needs the lock.
func (d *disorder) delays() []time.Duration {
	if d == nil {
		return []time.Duration{0}
	}
	delays := make([]time.Duration, 1+d.random.IntN(d.copies))
	for i := range delays {
		delays[i] = time.Duration(d.random.Int64N(int64(d.spread) + 1))
	}
	return delays
}

type handlerTransport struct{ http.Handler }

func (t handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	t.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// delivery is an event that has yet to reach the subscriber.
type delivery struct {
	id       string
	due      time.Time
	body     []byte
	attempts int
	endpoint *endpoint  // nil for the subscriber of the options
	to       subscriber // as it is when the delivery is due
	// message is set if canceling it before happensAt calls the event off.
	message   *message
	happensAt time.Time
}

// add and queue need the lock.
func (s *Server) add(d *delivery) {
	s.queue(d)
	s.memory.add(len(d.body), func() {
		s.hooks = slices.DeleteFunc(s.hooks, func(other *delivery) bool { return other == d })
	})
}

func (s *Server) queue(d *delivery) {
	at := sort.Search(len(s.hooks), func(i int) bool { return s.hooks[i].due.After(d.due) })
	s.hooks = slices.Insert(s.hooks, at, d)
	select {
	case s.hookAdded <- struct{}{}:
	default:
	}
}

func (s *Server) deliverWebhooks() {
	for s.life.Err() == nil {
		d, next := s.dueDelivery()
		if d == nil {
			s.sleepUntil(next, s.hookAdded)
		} else if !d.to.post(s.life, d) && d.attempts < webhookAttempts {
			s.mu.Lock()
			d.due = s.now().Add(time.Second << (d.attempts - 1))
			s.queue(d)
			s.mu.Unlock()
		}
	}
}

// dueDelivery takes a delivery off the queue, or says when to look again.
func (s *Server) dueDelivery() (*delivery, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.hooks) > 0 {
		if due := s.hooks[0].due; due.After(s.now()) {
			return nil, due
		}
		d := shift(&s.hooks)
		calledOff := d.message != nil && d.message.Canceled && !d.happensAt.Before(d.message.canceledAt)
		if to, wanted := s.target(d); wanted && !calledOff {
			d.to = to
			return d, time.Time{}
		}
	}
	return nil, s.now().Add(24 * time.Hour)
}

func (to *subscriber) post(ctx context.Context, d *delivery) (received bool) {
	d.attempts++
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url, bytes.NewReader(d.body))
	if err != nil {
		return false
	}
	// By the real clock, since the receiver's does not move with Advance.
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, to.key)
	mac.Write([]byte(d.id + "." + timestamp + "."))
	mac.Write(d.body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Webhook-Id", d.id)
	req.Header.Set("Webhook-Timestamp", timestamp)
	req.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	resp, err := to.client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode/100 == 2
}
