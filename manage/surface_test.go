package manage_test

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/option"
)

type content map[string]struct{ Schema *contracttest.Schema }

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Schema   *contracttest.Schema
}

type operation struct {
	SDKMethod string `json:"x-sdk-method"`
	// Method stands in where Bird's SDK has none.
	Method      string    `json:"x-method"`
	RawDownload bool      `json:"x-raw-download"`
	Pagination  *struct{} `json:"x-pagination"`
	Parameters  []parameter
	RequestBody struct{ Content content }
	Responses   map[string]struct{ Content content }
}

type surface struct {
	Paths      map[string]map[string]operation
	Components struct {
		Schemas    contracttest.Schemas
		Parameters map[string]parameter
	}
}

// methodOf follows an SDK name such as "email.templates.get" through the services.
func methodOf(m *manage.Client, sdkName string) (method reflect.Value, ok bool) {
	v, parts := reflect.ValueOf(m), strings.Split(sdkName, ".")
	for _, part := range parts[:len(parts)-1] {
		if v = v.Elem().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, part) }); !v.IsValid() {
			return v, false
		}
	}
	for i := range v.NumMethod() {
		if strings.EqualFold(v.Type().Method(i).Name, parts[len(parts)-1]) {
			return v.Method(i), true
		}
	}
	return v, false
}

func TestEveryMethodFollowsTheDescription(t *testing.T) {
	var s surface
	require.NoError(t, json.Unmarshal(contracttest.Surface(t), &s))
	// Package bird has the five channels' own methods, and realtime is left to Do.
	elsewhere := regexp.MustCompile(`^/v1/((email|sms|whatsapp)/(messages|batches)|verify|realtime)\b|^/v1/voice/(calls|legs|legs/{leg_id})$`)
	called := 0
	for route, methods := range s.Paths {
		for verb, op := range methods {
			op.SDKMethod = cmp.Or(op.SDKMethod, op.Method)
			_, ok := methodOf(manage.New(nil), op.SDKMethod)
			if assert.Equal(t, !elsewhere.MatchString(route), ok, "%s %s", verb, route); ok {
				called++
				t.Run(op.SDKMethod, func(t *testing.T) { s.try(t, strings.ToUpper(verb), route, op) })
			}
		}
	}
	assert.Equal(t, 251, called)
}

// try calls one method with every parameter set, and spoils the first attempt.
func (s surface) try(t *testing.T, verb, route string, op operation) {
	status := slices.Min(slices.Collect(maps.Keys(op.Responses)))
	answer := s.Components.Schemas.Sample(t, op.Responses[status].Content["application/json"].Schema)
	var file string
	if op.RawDownload {
		file = "a file"
	}
	files := fileHost(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a file") })
	srv, served := birdtest.New(t), make(chan *http.Request, 3)
	srv.Handle(verb+" "+route, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served <- r
		w.Header().Set("Location", files.URL)
		w.WriteHeader(map[string]int{"200": 200, "201": 201, "202": 202, "204": 204, "302": 302}[status])
		_, _ = io.WriteString(w, cmp.Or(string(answer), file))
	}))
	neverResent := slices.Contains([]string{
		"broadcasts.create", "broadcasts.send", "numbers.orders.create", "email.mailboxes.messages.create", "email.threads.messages.reply",
		"broadcasts.test", "voice.verifiedNumbers.create", "voice.verifiedNumbers.verify", "smsSenderRegistrations.create",
		"complianceSubmissions.create", "complianceSubmissions.sendContactConfirmation",
	}, op.SDKMethod)
	if neverResent {
		srv.Inject(birdtest.Unavailable())
	} else {
		srv.Inject(birdtest.DropAfter())
	}
	m := manage.New(srv.Client(option.WithBackoff(time.Millisecond, time.Millisecond)))
	name, iterator := op.SDKMethod, op.SDKMethod
	switch {
	case strings.HasPrefix(name, "email.stats."):
		iterator += "All"
	case op.Pagination != nil:
		name += "Page"
	}
	method, _ := methodOf(m, name)

	args := []reflect.Value{reflect.ValueOf(t.Context())}
	wantPath := regexp.MustCompile(`\{\w+\}`).ReplaceAllStringFunc(route, func(name string) string {
		args = append(args, reflect.ValueOf(name+" +é%"))
		return url.PathEscape(name + " +é%")
	})
	bodySchema := op.RequestBody.Content["application/json"].Schema
	body, query := s.Components.Schemas.Sample(t, bodySchema), url.Values{}
	if method.Type().NumIn() > len(args)+1 {
		params := reflect.New(method.Type().In(len(args)))
		if body != nil {
			require.NoError(t, json.Unmarshal(body, params.Interface()))
		}
		query = s.fillQuery(t, params.Elem(), op)
		args = append(args, params.Elem())
	}
	var response bird.Response
	results := method.Call(append(args, reflect.ValueOf(option.WithResponseInto(&response))))
	require.Nil(t, results[len(results)-1].Interface())

	if media, ok := reflect.TypeAssert[*bird.Media](results[0]); ok {
		assert.Equal(t, "a file", contentOf(t, media))
	}

	got := <-served
	assert.Equal(t, wantPath, got.URL.EscapedPath())
	assert.Equal(t, query, got.URL.Query())
	assert.Equal(t, verb != http.MethodGet, got.Header.Get("Idempotency-Key") != "")
	if verb != http.MethodGet {
		replay := srv.Requests()[1]
		assert.Equal(t, !neverResent, replay.Replayed)
		assert.Empty(t, served)
		assert.Equal(t, string(body), string(replay.Body))
	}
	if body != nil {
		assert.NoError(t, contracttest.CheckSurface(t, path.Base(bodySchema.Ref), body))
	}
	if answer != nil {
		secrets := regexp.MustCompile(`("(secret|download_url|preview_url)":)"sample"`)
		contracttest.AssertNothingLost(t, secrets.ReplaceAll(answer, []byte(`$1"[hidden]"`)), results[0].Interface())
		assert.NotRegexp(t, secrets, string(response.Body))
	}
	if op.Pagination != nil {
		all, _ := methodOf(m, iterator)
		for item, err := range all.Call(args)[0].Seq2() {
			require.Nil(t, err.Interface())
			assert.Equal(t, contracttest.Encode(t, results[0].Elem().FieldByName("Data").Index(0).Interface()), contracttest.Encode(t, item.Interface()))
			break
		}
		assert.NotEmpty(t, served)
	}
}

// fillQuery sets each query parameter of op in params, and returns what has to arrive.
func (s surface) fillQuery(t *testing.T, params reflect.Value, op operation) url.Values {
	want := url.Values{}
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = s.Components.Parameters[path.Base(p.Ref)]
		}
		if p.In != "query" {
			continue
		}
		value := s.Components.Schemas.Sample(t, p.Schema)
		want.Set(p.Name, strings.Trim(string(value), `["]`))
		for i := range params.NumField() {
			if params.Type().Field(i).Tag.Get("query") == p.Name {
				require.NoError(t, json.Unmarshal(value, params.Field(i).Addr().Interface()), p.Name)
			}
		}
	}
	return want
}
