package e2e_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

// keys gives its keys in order, the last one for ever. An empty one is a failure.
func keys(all ...string) option.RequestOption {
	return option.WithAPIKeyFunc(func(context.Context) (string, error) {
		key := all[0]
		if len(all) > 1 {
			all = all[1:]
		}
		if key == "" {
			return "", errVault
		}
		return key, nil
	})
}

var errVault = errors.New("the vault is sealed")

func TestAPIKeyFunc_RotatesBetweenAttempts(t *testing.T) {
	for name, row := range map[string]struct {
		keys  option.RequestOption
		first answer
		want  bird.Outcome
		sent  []string
	}{
		"after a lost answer": {keys("old", "", "new\n"), answer{}, accepted, []string{"Bearer old", "Bearer new"}},
		"after a 401":         {keys("old", "new"), coded(401, "E09999"), accepted, []string{"Bearer old", "Bearer new"}},
		"no newer key":        {keys("old"), coded(401, "E09999"), notExecuted, []string{"Bearer old"}},
		"no key":              {keys(""), answer{}, notExecuted, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: []answer{row.first, {202, acceptedBody, nil}}}
			_, err := newClient(t, "http://127.0.0.1:1", s, row.keys).Email.Send(t.Context(), testkit.Welcome())
			assert.Equal(t, row.want, bird.OutcomeOf(err), name)
			assert.Equal(t, row.sent == nil, errors.Is(err, errVault))
			var sent []string
			for _, r := range s.requests {
				sent = append(sent, r.Header.Get("Authorization"))
				assert.Equal(t, s.requests[0].Header["Idempotency-Key"], r.Header["Idempotency-Key"])
			}
			assert.Equal(t, row.sent, sent, name)
		})
	}
}

func TestAPIKeyFunc_NamesTheRegionAndStaysOutOfErrors(t *testing.T) {
	t.Setenv("BIRD_BASE_URL", "")
	s := &script{answers: []answer{{400, "bad: " + secretKey, nil}}}
	client, err := bird.NewClient(keys("bk_eu1_first", secretKey), option.WithHTTPClient(&http.Client{Transport: s}))
	require.NoError(t, err)
	_, err = client.Email.Send(t.Context(), testkit.Welcome())
	assert.NotContains(t, err.Error(), secretKey)
	assert.Equal(t, "eu1.platform.bird.com", s.requests[0].Host)
}
