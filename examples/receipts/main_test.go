package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/proctest"
	"github.com/oncebird/bird/internal/testkit"
)

func TestReceipts_UseNoKeyUnlessLive(t *testing.T) {
	srv := birdtest.New(t)
	assert.Regexp(t, `(?s)stand-in.*ord_1 em_\w+ delivered`, proctest.Build(t).Against(srv.URL).Run("-dir", t.TempDir(), "ord_1"))
	assert.Empty(t, srv.Requests())
}

func TestReceipts_SurviveAKillAndTheKeysExpiry(t *testing.T) {
	testkit.Long(t)
	srv, dir := birdtest.New(t), t.TempDir()
	service := proctest.Build(t).Against(srv.URL)
	srv.Inject(birdtest.StallAfter())
	first := service.Command("-live", "-dir", dir, "ord_1", "ord_2")
	require.NoError(t, first.Start())
	require.Eventually(t, func() bool { return len(srv.Emails()) == 1 }, time.Minute, 5*time.Millisecond)
	require.NoError(t, first.Process.Kill())
	require.Error(t, first.Wait())

	out := service.Run("-live", "-dir", dir, "ord_1", "ord_2")
	emails := srv.Emails()
	require.Len(t, emails, 2)
	assert.Equal(t, "ord_1 "+emails[0].ID+" delivered\nord_2 "+emails[1].ID+" delivered\n", out)
	assert.Regexp(t, "^%PDF", string(emails[0].Attachments[0].Content))

	// The same run, four hours later.
	path := filepath.Join(dir, "receipt%2Ford_1.json")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	earlier := `"created_at":"` + time.Now().Add(-4*time.Hour).Format(time.RFC3339)
	require.NoError(t, os.WriteFile(path, regexp.MustCompile(`"created_at":"[^"]*`).ReplaceAll(data, []byte(earlier)), 0o600))
	srv.Advance(4 * time.Hour)
	assert.Equal(t, "ord_1 "+emails[0].ID+" delivered\n", service.Run("-live", "-dir", dir, "ord_1"))
	assert.Len(t, srv.Emails(), 2)
}
