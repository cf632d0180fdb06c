package otelbird_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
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

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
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

		for _, path := range []string{"/v1/email/messages/private", "/v1/x/private@harbor.dev?to=private", "/v1/email/templates/private/versions/private_1"} {
			require.Error(t, client.Post(t.Context(), path, map[string]string{"to": "private"}, nil))
		}
		assert.InDelta(t, 3, o.totals(t)["bird.client.callsrejected"], 0)
		for _, span := range o.spans.Ended() {
			assert.NotRegexp(t, "private|bk_us1", fmt.Sprint(span.Name(), span.Attributes(), span.Events(), span.Status()))
		}
	})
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
