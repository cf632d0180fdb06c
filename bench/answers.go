package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// This file has answers with the members and the headers that Bird's have. Each takes a number,
// so that the rows of a page differ as real ones do.

const orderLabels = `"tags":[{"name":"flow","value":"checkout"}],"metadata":{"basket":"bsk_%06[1]d"},"reference":"invoice/%06[1]d"`

func emailAnswer(i int) string {
	return fmt.Sprintf(`{"id":"em_01kq7d3v9x2c8n4b6m0z%06[1]d","from":{"email":"orders@harbor.dev","name":"Harbor Supply"},`+
		`"to":[{"email":"customer%[1]d@harbor.dev","name":"Ada Customer"}],"reply_to":[{"email":"desk@harbor.dev"}],`+
		`"subject":"Your invoice %06[1]d","category":"transactional","status":"accepted","accepted_count":1,"processed_count":0,`+
		`"delivered_count":0,"bounced_count":0,"complained_count":0,"deferred_count":0,"rejected_count":0,"open_count":0,"click_count":0,`+
		orderLabels+`,"attachments":[{"id":"ea_01kq7d3v9x2c8n4b6m0z%06[1]d","filename":"invoice-%06[1]d.pdf",`+
		`"content_type":"application/pdf","size":48211,"inline":false,"content_id":null}],"track_opens":true,"track_clicks":true,`+
		`"created_at":"2026-03-02T10:15:07.412Z","delivered_at":null,"brand_id":null}`, i)
}

func batchRowAnswer(i int) string {
	return fmt.Sprintf(`{"id":"em_01kq7d3v9x2c8n4b6m0z%06d","status":"accepted","category":"transactional","requested_language":null,`+
		`"resolved_language":null,"template_id":null,"template_version_id":null,"brand_id":null}`, i)
}

func smsAnswer(i int) string {
	return fmt.Sprintf(`{"id":"sms_01kq7d3v9x2c8n4b6m0z%06[1]d","direction":"outbound","status":"accepted","to":"+12025550178",`+
		`"from":"+12025550143","text":"Your parcel is at the desk, and can be fetched until six.","category":"transactional",`+
		`"requested_language":null,"resolved_language":null,"template_id":null,"template_version_id":null,"template_content_hash":null,`+
		`"segments":{"count":1,"encoding":"GSM_7BIT","characters":57},"cost":null,`+orderLabels+`,"country_code":"US",`+
		`"created_at":"2026-03-02T10:15:07.412Z","sent_at":null,"delivered_at":null}`, i)
}

func whatsAppAnswer(i int) string {
	return fmt.Sprintf(`{"id":"wam_01kq7d3v9x2c8n4b6m0z%06[1]d","direction":"outbound","from":{"phone_number":"+12025550143"},`+
		`"to":{"phone_number":"+12025550178"},"template":{"slug":"parcel_ready","category":"utility","language":"en",`+
		`"parameters":{"name":"Ada","desk":"North"},"components":[{"type":"body","parameters":[{"type":"text","name":"name","text":"Ada"},`+
		`{"type":"text","name":"desk","text":"North"}]}]},"status":"accepted",`+orderLabels+`,"cost":null,`+
		`"created_at":"2026-03-02T10:15:07.412Z","sent_at":null,"delivered_at":null,"read_at":null}`, i)
}

const (
	callAnswer = `{"id":"vcs_01kq7d3v9x2c8n4b6m0z000001","workspace_id":"ws_01kq7d3v9x2c8n4b6m0z000002",` +
		`"initial_leg_id":"vcl_01kq7d3v9x2c8n4b6m0z000003","direction":"outbound","started_at":null,"ended_at":null,"live":false,` +
		`"has_recording":false,"has_transcript":false,"parties":[],` +
		`"sequence":{"id":"vsq_01kq7d3v9x2c8n4b6m0z000004","run_id":"vsr_01kq7d3v9x2c8n4b6m0z000005"}}`
	verificationAnswer = `{"id":"vrf_01kq7d3v9x2c8n4b6m0z000001","status":"pending","reason":null,"to":{"phone_number":"+12025550178"},` +
		`"channels":[{"channel":"sms"}],"last_channel":"sms","metadata":null,"expires_at":"2026-03-02T10:25:07Z","verified_at":null,` +
		`"created_at":"2026-03-02T10:15:07Z","updated_at":"2026-03-02T10:15:07Z"}`
)

func contactAnswer(i int) string {
	return fmt.Sprintf(`{"id":"con_01kq7d3v9x2c8n4b6m0z%06[1]d","email":"customer%[1]d@harbor.dev","phone_number":null,`+
		`"external_id":"user_%[1]d","first_name":"Ada","last_name":"Customer","data":{"plan":"team","seats":%[1]d},`+
		`"audiences":[{"id":"aud_01kq7d3v9x2c8n4b6m0z000001","name":"Customers"}],`+
		`"created_at":"2026-03-02T10:15:07Z","updated_at":"2026-03-09T08:00:41Z"}`, i)
}

func upsertAnswer(i int) string {
	return fmt.Sprintf(`{"entry":{"email":"customer%[1]d@harbor.dev","phone_number":null,"external_id":"user_%[1]d"},"matched_on":"email",`+
		`"status":"updated","contact_id":"con_01kq7d3v9x2c8n4b6m0z%06[1]d","error":null}`, i)
}

func deliveredEvent(i int) string {
	return fmt.Sprintf(`{"type":"email.delivered","timestamp":"2026-03-02T10:15:09.031Z","data":{"email_id":"em_01kq7d3v9x2c8n4b6m0z%06[1]d",`+
		`"workspace_id":"ws_01kq7d3v9x2c8n4b6m0z000002",`+orderLabels+`,"brand_id":null,"recipient_id":"er_01kq7d3v9x2c8n4b6m0z%06[1]d",`+
		`"recipient":"customer%[1]d@harbor.dev","recipient_role":"to","broadcast_id":null}}`, i)
}

// rowsOf returns a page, or the answer to a batch.
func rowsOf(n int, row func(int) string) string {
	return `{"data":[` + strings.Join(several(n, row), ",") + `],"next_cursor":null}`
}

func several[T any](n int, item func(int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = item(i)
	}
	return all
}

// withHeaders adds Bird's headers to a transport's answers. The quota never runs out, and no two answers in a row have the same.
type withHeaders struct {
	inMemory
	answered atomic.Int64
}

var limitsLeft = several(1000, func(i int) []string { return []string{fmt.Sprintf(`"email_send";r=%d;t=%d`, 999_999-i, 60-i/20)} })

func (t *withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.inMemory.RoundTrip(req)
	resp.Header["Date"] = []string{"Mon, 02 Mar 2026 10:15:07 GMT"}
	resp.Header["X-Request-Id"] = []string{"req_01kq7d3v9x2c8n4b6m0z000001"}
	resp.Header["Ratelimit-Policy"] = []string{`"email_send";q=1000000;w=60`}
	resp.Header["Ratelimit"] = limitsLeft[t.answered.Add(1)%int64(len(limitsLeft))]
	return resp, err
}

// answeringWith is a transport in memory that always gives one answer, with Bird's headers.
func answeringWith(answer string) setup {
	body := []byte(answer)
	return setup{url: nowhere, transport: &withHeaders{inMemory: func(*http.Request) (int, []byte) { return http.StatusOK, body }}}
}
