package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/oncebird/bird/internal/settings"
)

const (
	exitFalse     = 1
	exitUnchecked = 2
)

type verdict string

const (
	holds   verdict = "true"
	fails   verdict = "false"
	unknown verdict = "unknown" // an error got in the way
	skipped verdict = "skipped" // the API key may not do what it takes
)

type fact struct {
	Name    string  `json:"name"`
	Claim   string  `json:"claim"`
	Relied  bool    `json:"relied_on"`
	Verdict verdict `json:"verdict"`
	// Detail has statuses, codes and times, and no other text of Bird's: that can name the account.
	Detail string `json:"detail"`
}

type report struct {
	Facts []*fact `json:"facts"`
	// ListLag is the longest that was seen, and Lag what to give WithLookupBeforeResend.
	ListLag string `json:"list_lag,omitempty"`
	Lag     string `json:"lag,omitempty"`
}

// fact adds one, which is unknown until it is settled.
func (r *report) fact(name, claim string, relied bool) *fact {
	r.Facts = append(r.Facts, &fact{name, claim, relied, unknown, "the first send failed"})
	return r.Facts[len(r.Facts)-1]
}

// settle gives the verdict, unless the answer that it rests on says nothing.
func (f *fact) settle(by answer, isTrue bool) {
	switch f.Detail = by.String(); {
	case by.inconclusive():
		f.Verdict = unknown
	case isTrue:
		f.Verdict = holds
	default:
		f.Verdict = fails
	}
}

func (r *report) exitStatus() (status int) {
	for _, f := range r.Facts {
		if f.Relied && f.Verdict == fails {
			return exitFalse
		}
		if f.Verdict == unknown {
			status = exitUnchecked
		}
	}
	return status
}

func (r *report) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FACT\tVERDICT\tRELIED ON\tSEEN")
	for _, f := range r.Facts {
		relied := "no"
		if f.Relied {
			relied = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Claim, f.Verdict, relied, f.Detail)
	}
	if r.Lag != "" {
		fmt.Fprintf(table, "\nThe list showed each email within %s. A safe wait for it is %s.\n"+
			"The client waits %s; if that is less, use WithLookupBeforeResend, and the outbox's WithListLag.\n",
			r.ListLag, r.Lag, settings.Default().LookupWait)
	}
	return table.Flush()
}
