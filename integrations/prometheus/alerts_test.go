// Package prometheus_test checks the manual's alert rules against what Prometheus would scrape.
package prometheus_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/oncebird/bird/otelbird/oteloutbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func TestAlertRules_NameSeriesThatExist(t *testing.T) {
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry))
	require.NoError(t, err)
	box, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "shop.db"), nil)
	require.NoError(t, err)
	defer box.Close()
	gauges, err := oteloutbox.Observe(box.Box, metric.NewMeterProvider(metric.WithReader(reader)))
	require.NoError(t, err)
	defer func() { require.NoError(t, gauges.Unregister()) }()
	scraped := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))

	page, err := os.ReadFile("../../docs/opentelemetry.md")
	require.NoError(t, err)
	rules := regexp.MustCompile("(?s)```yaml.*?```").FindString(string(page))
	names := regexp.MustCompile(`\bbird_\w+(="\w+")?`).FindAllString(rules, -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		assert.Regexp(t, `\b`+name+`[ ,={}]`, scraped.Body.String())
	}
	for _, kind := range regexp.MustCompile(`bird_problem="\w+"`).FindAllString(scraped.Body.String(), -1) {
		assert.Contains(t, rules, kind, "each problem has a rule")
	}
}
