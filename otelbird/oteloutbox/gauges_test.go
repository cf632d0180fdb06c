package oteloutbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/otelbird/oteloutbox"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func TestObserve_TellsOutboxesApartAndShowsWhatNeedsAPerson(t *testing.T) {
	ctx, dir, client := t.Context(), t.TempDir(), birdtest.New(t).Client()
	reader := metric.NewManualReader()
	provider := metric.NewMeterProvider(metric.WithReader(reader))
	template, err := sqlite.Open(ctx, filepath.Join(dir, "a"), nil)
	require.NoError(t, err)
	require.NoError(t, template.Close())
	copied, err := os.ReadFile(filepath.Join(dir, "a"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "b"), copied, 0o600))

	for name, backlog := range map[string]int{"a": 7, "b": 1} {
		box, err := sqlite.Open(ctx, filepath.Join(dir, name), client, outbox.WithListLag(0))
		require.NoError(t, err)
		defer box.Close()
		if name == "a" {
			old, err := client.Email.PrepareSend(testkit.Welcome(), option.WithIdempotencyKey("old"), option.WithInDoubtSince(time.Now().Add(-4*time.Hour)))
			require.NoError(t, err)
			_, err = box.Add(ctx, outbox.Message{Params: old}, outbox.Message{Key: "bad", Params: bird.EmailSendParams{}})
			require.NoError(t, err)
			require.NoError(t, box.Drain(ctx))
			require.NoError(t, box.PauseAll(ctx))
		}
		for i := range backlog {
			_, err := box.Add(ctx, outbox.Message{Key: fmt.Sprint(i), Params: testkit.Welcome()})
			require.NoError(t, err)
		}
		_, err = oteloutbox.Observe(box.Box, provider)
		require.NoError(t, err)
	}

	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(ctx, &collected))
	got := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		for _, point := range m.Data.(metricdata.Gauge[float64]).DataPoints {
			location, _ := point.Attributes.Value("bird.outbox.location")
			problem, _ := point.Attributes.Value("bird.problem")
			if m.Unit != "s" && point.Value != 0 {
				got[fmt.Sprint(filepath.Base(location.AsString()), " ", m.Name, " ", problem.AsString())] = point.Value
			}
		}
	}
	assert.Equal(t, map[string]float64{
		"a bird.outbox.backlog ": 7, "a bird.outbox.paused ": 7, "a bird.outbox.unresolved ": 1, "a bird.outbox.recently_rejected ": 1,
		"a bird.outbox.problems paused": 1, "a bird.outbox.problems unresolved": 1, "a bird.outbox.problems rejected": 1,
		"b bird.outbox.backlog ": 1, "b bird.outbox.problems no_worker": 1,
	}, got)
}
