package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/pasted"
)

func TestTable_IsCurrent(t *testing.T) {
	want, err := table()
	require.NoError(t, err)
	got, err := os.ReadFile("../../internal/pasted/countries_gen.go")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got), "run make generate")
}

// examples returns the library's number of each kind, in each region.
func examples(t *testing.T) (numbers []*phonenumbers.PhoneNumber) {
	t.Helper()
	all, err := phonenumbers.MetadataCollection()
	require.NoError(t, err)
	for _, region := range all.GetMetadata() {
		for _, kind := range kindsOf(region) {
			e164 := fmt.Sprint("+", region.GetCountryCode(), kind.GetExampleNumber())
			number, err := phonenumbers.Parse(e164, "")
			require.NoError(t, err)
			require.Equal(t, e164, phonenumbers.Format(number, phonenumbers.E164))
			numbers = append(numbers, number)
		}
	}
	require.Greater(t, len(numbers), 1000)
	return numbers
}

func TestExamples_InAnInternationalFormatAreRight(t *testing.T) {
	for _, number := range examples(t) {
		for _, format := range []phonenumbers.PhoneNumberFormat{phonenumbers.E164, phonenumbers.INTERNATIONAL, phonenumbers.RFC3966} {
			typed := phonenumbers.Format(number, format)
			got, err := pasted.Phone(typed)
			assert.NoError(t, err, typed)
			assert.Equal(t, phonenumbers.Format(number, phonenumbers.E164), got, typed)
		}
	}
}

func TestExamples_WithoutAPlusKeepTheirDigits(t *testing.T) {
	for _, number := range examples(t) {
		for _, typed := range []string{
			phonenumbers.Format(number, phonenumbers.NATIONAL), phonenumbers.FormatOutOfCountryCallingNumber(number, "NL"),
		} {
			got, err := pasted.Phone(typed)
			assert.NoError(t, err, typed)
			assert.Equal(t, typed, got)
		}
	}
}

func TestExamples_InANationalFormatAfterTheirCodeAreRightOrRefused(t *testing.T) {
	right, refused := 0, 0
	for _, number := range examples(t) {
		code, national := number.GetCountryCode(), phonenumbers.Format(number, phonenumbers.NATIONAL)
		for _, typed := range []string{
			fmt.Sprintf("+%d %s", code, national), fmt.Sprintf("(+%d) %s", code, national),
			fmt.Sprintf("+%d %s", code, phonenumbers.NormalizeDigitsOnly(national)),
			fmt.Sprintf("+%d (0)%s", code, strings.TrimPrefix(phonenumbers.GetNationalSignificantNumber(number), "0")),
		} {
			if got, err := pasted.Phone(typed); err != nil {
				refused++
			} else if assert.Equal(t, phonenumbers.Format(number, phonenumbers.E164), got, typed) {
				right++
			}
		}
	}
	t.Logf("%d right, %d refused", right, refused)
	assert.Greater(t, right, 4*refused)
}

func TestExamples_WithASpreadsheetsDecimalOrAnExtensionAreRefused(t *testing.T) {
	for _, number := range examples(t) {
		e164, international := phonenumbers.Format(number, phonenumbers.E164), phonenumbers.Format(number, phonenumbers.INTERNATIONAL)
		all := []string{e164 + ".0", e164 + ".00", international + ".0", international + " (2)", international + " (204)"}
		number.Extension = new("204")
		for _, typed := range append(all, phonenumbers.Format(number, phonenumbers.INTERNATIONAL), phonenumbers.Format(number, phonenumbers.RFC3966)) {
			_, err := pasted.Phone(typed)
			assert.Error(t, err, typed)
		}
	}
}
