package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
)

func textTo(number string) bird.SMSSendParams {
	params := testkit.Pickup()
	params.To = number
	return params
}

func TestNumbers_AreTakenAsPeopleTypeThem(t *testing.T) {
	for want, forms := range map[string][]string{
		"+12025550178": {
			"+1 (202) 555-0178", " +1.202.555.0178\n", "\u202a+1\u00a0202\u2011555\u20130178\u202c", "+1.2025550178", "+1 1-202-555-0178",
			"+١ ٢٠٢ ٥٥٥ ٠١٧٨", "+۱۲۰۲۵۵۵۰۱۷۸", "＋１（２０２）５５５－０１７８", "(+1) 202 555 0178", "(+1 202) 555 0178", "(+1 202 555 0178)",
			"tel:+1-202-555-0178", "TEL: +12025550178", "'+12025550178", `="+12025550178"`, "+\ufe0f12025550178", "+12025550178,\r",
		},
		"+447700900123":  {"+44 07700 900123", "+44 (0)7700 900123", "+44 (07700) 900123", "+44-07700900123", "+4407700900123"},
		"+390612345678":  {"+39 06 1234 5678", "+39 (06) 12345678"},
		"+78121234567":   {"+7 812 123-45-67", "+7 8 812 123-45-67"},
		"+36201234567":   {"+36 06 20 123 4567"},
		"+4930123456":    {"+49 030/123456"},
		"+33123456700":   {"+33.1.23.45.67.00"},
		"+5215512345678": {"+52 1 55 1234 5678"}, // as WhatsApp shows it
		"+4402":          {"+4402"},              // plain E.164 goes as given, unless it is valid only without a trunk prefix
		"+78123456789":   {"+78123456789"},
	} {
		for _, typed := range forms {
			testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
				client, call := srv.Client(), testkit.Reminder()
				call.To = typed
				_, err := client.Voice.Calls.Create(t.Context(), call)
				require.NoError(t, err, "%q", typed)
				_, err = client.SMS.Send(t.Context(), textTo(typed))
				require.NoError(t, err)
				_, err = client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: bird.VerifyRecipient{PhoneNumber: typed}})
				require.NoError(t, err)
				assert.Equal(t, []string{want, want, want}, []string{srv.Calls()[0].To, srv.SMS()[0].To, srv.Codes()[0].To}, "%q", typed)
				assert.Len(t, testkit.Collect(t, client.Voice.Legs.List(t.Context(), bird.VoiceLegsListParams{To: typed})), 1)
			})
		}
	}
}

func TestNumbers_ThatCouldBeSomeoneElsesAreRefusedByTheirCause(t *testing.T) {
	srv := birdtest.New(t)
	for cause, forms := range map[string][]string{
		"spreadsheet":       {"+12025550178.0", "+4930123456.0", "+49 30 123456.00", "+49.30.123456.0", "2025550178.0", "+1.20256E+10", "1.20256E+10"},
		"group in brackets": {"+1 (202) 555-0178 (204)", "+49 30 123456 (20)", "202 555 0178 (204)", "+49 30 123456（２）"},
		"after a /":         {"+49 30 123456/57"},
		"(0)":               {"+39 (0)333 1234567"},
		"'x'":               {"+1 202 555 0178 x5"},
		"';'":               {"tel:+1-202-555-0178;ext=204"},
		"','":               {"+1202, +1303"},
		`'\x00'`:            {"+1 202\x00555 0178"},
		`'\n'`:              {"+49 30 1234\n56"},
		"before its +":      {"Phone: +1 202 555 0178"},
		"4 to 15 digits":    {"+1", "+" + strings.Repeat("1", 16), "+0 202 555 0178"},
		"digits after +1":   {"+1 202 555 0178 204", "+1 202 555 017"},
		"digits after +7":   {"+7 843 123 45 67 1"},
		"0 after +352":      {"+352 0621 123 456"},
		"country code":      {"+999 202 555 0178"},
	} {
		for _, typed := range forms {
			_, err := srv.Client().SMS.Send(t.Context(), textTo(typed))
			assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err), "%q", typed)
			assert.ErrorContains(t, err, ": to: ", "%q", typed)
			assert.ErrorContains(t, err, cause, "%q", typed)
			_, err = srv.Client().SMS.ListPage(t.Context(), bird.SMSListParams{To: typed})
			assert.ErrorContains(t, err, cause, "an empty list would pass for nothing sent to %q", typed)
		}
	}
	assert.Zero(t, len(srv.Requests()))
}

func TestNumbers_ThatAreNotInternationalKeepTheirForm(t *testing.T) {
	client, _ := mocked(t)
	for typed, want := range map[string]string{
		"(202) 555-0178": "(202) 555-0178", "٠٧٧٠٠ ٩٠٠١٢٣": "07700 900123", "'07700900123\r": "07700900123", "tel:202\u2011555\u20110178": "202-555-0178",
		"12345": "12345", "Shop 2.0": "Shop 2.0", "A+ Tutors": "A+ Tutors", "US.1234567.0": "US.1234567.0", "\ufeffHarbor\r": "Harbor",
	} {
		op, err := client.SMS.PrepareSend(textTo(typed))
		require.NoError(t, err)
		assert.Contains(t, string(op.Body), `"to":"`+want+`"`)
	}
}

func TestNumbers_CanBeSearchedByAFragment(t *testing.T) {
	srv := birdtest.New(t)
	for _, typed := range []string{"+1 (202) 555", "+١٢٠٢٥٥٥"} {
		_, err := srv.Client().Voice.Legs.ListPage(t.Context(), bird.VoiceLegsListParams{Number: typed})
		require.NoError(t, err)
		assert.Contains(t, srv.Requests()[len(srv.Requests())-1].Path, "number=%2B1202555&")
	}
}

func TestCodes_AreTakenAsPeopleTypeThem(t *testing.T) {
	inDigitsFrom := func(zero rune) func(string) string {
		return func(code string) string { return strings.Map(func(r rune) rune { return zero + r - '0' }, code) }
	}
	splitBy := func(gap string) func(string) string {
		return func(code string) string { return code[:3] + gap + code[3:] }
	}
	for _, typed := range []func(string) string{
		inDigitsFrom('٠'), inDigitsFrom('۰'), inDigitsFrom('０'), inDigitsFrom('०'), inDigitsFrom('𝟘'),
		splitBy("\u2011"), splitBy(" \u2013 "), splitBy("\u202f"), splitBy("\u200e"), splitBy("."),
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			code := typed(testkit.SendCode(t, srv))
			assert.NoError(t, testkit.CheckCode(t, srv.Client(), code), "%q", code)
		})
	}
}
