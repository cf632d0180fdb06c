package otelbird_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/otelbird"
	"github.com/oncebird/bird/otelbird/oteloutbox"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

var email = bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"private@harbor.dev"}, Subject: "private", Text: "private"}

type telemetry struct {
	spans   *tracetest.SpanRecorder
	reader  *metric.ManualReader
	traces  *trace.TracerProvider
	metrics *metric.MeterProvider
}

func newTelemetry() telemetry {
	spans, reader := tracetest.NewSpanRecorder(), metric.NewManualReader()
	return telemetry{spans, reader, trace.NewTracerProvider(trace.WithSpanProcessor(spans)), metric.NewMeterProvider(metric.WithReader(reader))}
}

func (o telemetry) option() option.RequestOption {
	return otelbird.Instrument(otelbird.WithTracerProvider(o.traces), otelbird.WithMeterProvider(o.metrics))
}

// totals sums each metric's points.
func (o telemetry) totals(t *testing.T) map[string]float64 {
	t.Helper()
	var collected metricdata.ResourceMetrics
	require.NoError(t, o.reader.Collect(t.Context(), &collected))
	totals := map[string]float64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					outcome, _ := point.Attributes.Value("bird.outcome")
					totals[m.Name+outcome.AsString()] += float64(point.Value)
				}
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					totals[m.Name] += point.Sum
				}
			case metricdata.Gauge[float64]:
				totals[m.Name] = data.DataPoints[0].Value
			}
		}
	}
	return totals
}

func TestInstrument_GivesACallOneSpanWithItsAttemptsAndLookups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, srv, hooked := newTelemetry(), birdtest.New(t, birdtest.InMemory()), 0
		srv.Inject(birdtest.DropBefore())
		client := srv.Client(o.option(), option.WithLookupBeforeResend(0), option.WithAttemptHook(func(context.Context, bird.Attempt) { hooked++ }))
		_, err := client.Email.Send(t.Context(), email, option.WithIdempotencyKey("k1"))
		require.NoError(t, err)

		spans := o.spans.Ended()
		call := spans[len(spans)-1]
		var children []string
		for _, span := range spans {
			if span.Parent().SpanID() == call.SpanContext().SpanID() {
				children = append(children, span.Name())
			}
		}
		assert.Equal(t, "bird POST /v1/email/messages", call.Name())
		assert.Equal(t, []string{"POST /v1/email/messages", "bird look-up GET /v1/email/messages", "POST /v1/email/messages"}, children)
		assert.Subset(t, call.Attributes(), []attribute.KeyValue{attribute.String("bird.outcome", "accepted"), attribute.String("bird.idempotency_key", "k1"), attribute.Bool("bird.replayed", false)})
		assert.Equal(t, codes.Error, spans[0].Status().Code)
		assert.Subset(t, spans[len(spans)-2].Attributes(), []attribute.KeyValue{attribute.Int("http.request.resend_count", 1), attribute.Int("http.response.status_code", 202)})
		assert.Len(t, srv.Requests(), hooked)
		assert.InDelta(t, hooked, o.totals(t)["bird.client.attempts"], 0)
		assert.InDelta(t, 1, o.totals(t)["bird.client.callsaccepted"], 0)
	})
}

func TestInstrument_MeasuresTheWaitForQuotaAndRecordsNothingPrivate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, srv := newTelemetry(), birdtest.New(t, birdtest.InMemory(), birdtest.WithQuota("email_send", 1, time.Minute))
		client := srv.Client(o.option())
		for range 2 {
			_, err := client.Email.Send(t.Context(), email)
			require.NoError(t, err)
		}
		assert.InDelta(t, 60, o.totals(t)["bird.client.quota.wait"], 3)

		for _, path := range []string{"/v1/people/private@harbor.dev?to=private", "/v1/people/%2B12025550178"} {
			require.Error(t, client.Post(t.Context(), path, map[string]string{"to": "private"}, nil, option.WithIdempotencyKey("reset"+path)))
		}
		assert.InDelta(t, 2, o.totals(t)["bird.client.callsrejected"], 0)
		for _, span := range o.spans.Ended() {
			assert.NotRegexp(t, "private|5550178|bk_us1", fmt.Sprint(span.Name(), span.Attributes(), span.Events(), span.Status()))
		}
	})
}

func TestInstrument_NamesASpanByItsRouteAndGivesItsURL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := birdtest.New(t, birdtest.InMemory())
		for _, row := range []struct{ path, route, url string }{
			{"/v1/email/messages/em_1/events", "/v1/email/messages/{id}/events", ""},
			{"/v1/email/domains/harbor.dev/verify", "/v1/email/domains/{id}/verify", ""},
			{"/v1/email/templates/welcome/versions/draft/languages/nl", "/v1/email/templates/{id}/versions/{id}/languages/{id}", ""},
			{"/v1/audiences/staff/contacts/ida%20vos", "/v1/audiences/{id}/contacts/{id}", ""},
			{"/v1/contacts?q=ida&limit=5", "/v1/contacts", "/v1/contacts?limit=REDACTED&q=REDACTED"},
		} {
			o := newTelemetry()
			_ = srv.Client(o.option(), option.WithBaseURL(srv.URL+"/proxy")).Get(t.Context(), row.path, nil)
			attempt, call := o.spans.Ended()[0], o.spans.Ended()[1]
			assert.Equal(t, []string{"GET " + row.route, "bird GET " + row.route}, []string{attempt.Name(), call.Name()})
			assert.Subset(t, attempt.Attributes(), []attribute.KeyValue{semconv.URLTemplate(row.route), semconv.URLFull(srv.URL + "/proxy" + cmp.Or(row.url, row.path))})
		}
	})
}

func TestInstrument_KnowsEveryRouteOfTheDescription(t *testing.T) {
	var description struct{ Paths map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal(contracttest.Surface(t), &description))
	synctest.Test(t, func(t *testing.T) {
		o, value := newTelemetry(), regexp.MustCompile(`\{\w+\}`)
		client := birdtest.New(t, birdtest.InMemory()).Client(o.option())
		for route := range description.Paths {
			_ = client.Get(t.Context(), value.ReplaceAllString(route, "ida"), nil)
			spans := o.spans.Ended()
			assert.Equal(t, "bird GET "+value.ReplaceAllString(route, "{id}"), spans[len(spans)-1].Name())
		}
	})
}

func TestInstrument_RecordsAnAnswerThatSaysNoAsRejected(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		o, code := newTelemetry(), testkit.SendCode(t, srv)
		client := srv.Client(o.option())
		require.ErrorIs(t, testkit.CheckCode(t, client, code+"1"), bird.ErrCodeIncorrect)
		assert.Contains(t, o.spans.Ended()[1].Attributes(), attribute.String("bird.outcome", "rejected"))
		require.NoError(t, testkit.CheckCode(t, client, code))
		assert.Subset(t, o.totals(t), map[string]float64{"bird.client.callsrejected": 1, "bird.client.callsaccepted": 1})
	})
}

func TestInstrument_MarksADeadlineAsAnErrorAndNoCancellation(t *testing.T) {
	for _, canceled := range []bool{true, false} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			ctx, stop := context.WithTimeout(t.Context(), 2*time.Second)
			defer stop()
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			if canceled {
				time.AfterFunc(time.Second, func() { cancel(errors.New("the user left")) })
			}
			o := newTelemetry()
			srv.Inject(birdtest.StallAfter())
			_, err := srv.Client(o.option()).Email.Send(ctx, email)
			require.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(err))
			require.Len(t, o.spans.Ended(), 2)
			for _, span := range o.spans.Ended() {
				attributes := attribute.NewSet(span.Attributes()...)
				assert.Equal(t, !canceled, span.Status().Code == codes.Error)
				assert.Equal(t, !canceled, attributes.HasValue(semconv.ErrorTypeKey))
			}
			assert.InDelta(t, 1, o.totals(t)["bird.client.callsunknown"], 0)
		})
	}
}

func TestOutbox_LinksTheLookupThatSettlesASend(t *testing.T) {
	o, srv := newTelemetry(), birdtest.New(t)
	srv.Inject(birdtest.StatusAfter(500))
	running, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	box, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "shop.db"), srv.Client(o.option()), oteloutbox.Link(),
		outbox.WithCallback(func(context.Context, *outbox.Entry) error {
			stop()
			return nil
		}))
	require.NoError(t, err)
	defer box.Close()
	ctx, order := o.traces.Tracer("shop").Start(t.Context(), "order")
	_, err = box.Add(ctx, outbox.Message{Key: "receipt", Params: email})
	require.NoError(t, err)
	require.NoError(t, box.Run(running))

	outcomes := map[string]string{}
	for _, span := range o.spans.Ended() {
		if links := span.Links(); len(links) == 1 && links[0].SpanContext.SpanID() == order.SpanContext().SpanID() {
			attributes := attribute.NewSet(span.Attributes()...)
			outcome, _ := attributes.Value("bird.outcome")
			outcomes[span.Name()] = outcome.AsString()
		}
	}
	assert.Equal(t, map[string]string{"bird POST /v1/email/messages": "unknown", "bird look-up POST /v1/email/messages": "accepted"}, outcomes)
	assert.Len(t, srv.Emails(), 1)
}

func TestOutbox_LinksASendToItsTraceAcrossARestart(t *testing.T) {
	o, srv, path := newTelemetry(), birdtest.New(t), filepath.Join(t.TempDir(), "shop.db")
	box, err := sqlite.Open(t.Context(), path, srv.Client(), oteloutbox.Link())
	require.NoError(t, err)
	ctx, order := o.traces.Tracer("shop").Start(t.Context(), "order")
	_, err = box.Add(ctx, outbox.Message{Key: "receipt", Params: email})
	require.NoError(t, err)
	gauges, err := oteloutbox.Observe(box.Box, o.metrics)
	require.NoError(t, err)
	assert.InDelta(t, 1, o.totals(t)["bird.outbox.backlog"], 0)
	require.NoError(t, gauges.Unregister())
	require.NoError(t, box.Close())

	running, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	box, err = sqlite.Open(t.Context(), path, srv.Client(o.option()), oteloutbox.Link(), outbox.WithCallback(func(context.Context, *outbox.Entry) error {
		stop()
		return nil
	}))
	require.NoError(t, err)
	require.NoError(t, box.Run(running))
	require.NoError(t, box.Close())

	var linked []string
	for _, span := range o.spans.Ended() {
		for _, link := range span.Links() {
			linked = append(linked, span.Name(), link.SpanContext.SpanID().String())
		}
	}
	assert.Equal(t, []string{"bird POST /v1/email/messages", order.SpanContext().SpanID().String()}, linked)
	assert.Len(t, srv.Emails(), 1)
}

func TestImports_StayWithThoseWhoAskForThem(t *testing.T) {
	for pkg, unwanted := range map[string]string{".": "riverqueue", "github.com/oncebird/bird": "opentelemetry", "github.com/oncebird/bird/outbox/sqlite": "opentelemetry"} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		require.NoError(t, err)
		assert.NotContains(t, string(deps), unwanted)
	}
}
