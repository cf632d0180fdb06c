package channel

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/internal/wire"
)

func TestWrites_DecideEveryWriteOfTheDescription(t *testing.T) {
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal(contracttest.Surface(t), &description))
	value, described := regexp.MustCompile(`\{\w+\}`), 0
	for route, operations := range description.Paths {
		for method := range operations {
			if method = strings.ToUpper(method); wire.IsMutation(method) {
				described++
				row := RouteOf(wire.Request{Method: method, Path: value.ReplaceAllString(route, "x_1")})
				assert.Equal(t, value.ReplaceAllString(route, "*"), row.path, "%s %s needs a row of its own", method, route)
			}
		}
	}
	assert.Len(t, writes, described, "a row is there twice, or is of no write")
}

func TestWrites_ThatReachPeopleAreNotResentByKeyAlone(t *testing.T) {
	var byKey []string
	for _, w := range writes {
		if w.reach.by != "" && w.channel == nil && w.caution == nil {
			byKey = append(byKey, w.path)
		}
	}
	assert.Equal(t, []string{"/v1/email/broadcasts/*/resume", "/v1/whatsapp/messages/*/reaction"}, byKey)
}
