package webhook_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/contracttest"
)

func TestEveryPayloadOfTheDescriptionIsTyped(t *testing.T) {
	var surface struct {
		Events     map[string]string `json:"x-webhook-events"`
		Components struct{ Schemas contracttest.Schemas }
	}
	require.NoError(t, json.Unmarshal(contracttest.Surface(t), &surface))
	described := 0
	for name, schema := range surface.Events {
		if schema == "" { // Apple Messages, whose payloads are not described
			continue
		}
		described++
		t.Run(name, func(t *testing.T) {
			schemas := surface.Components.Schemas
			event := decoded(t, `{"type":"`+name+`","data":`+string(schemas.Sample(t, schemas[schema].Properties["data"]))+`}`)
			typed := 0
			for fields, i := reflect.ValueOf(*event), 0; i < fields.NumField(); i++ {
				if field := fields.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
					typed++
					contracttest.AssertNothingLost(t, event.Data, field.Interface())
				}
			}
			assert.Equal(t, 1, typed)
		})
	}
	assert.Equal(t, 56, described)
}
