package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"

	"github.com/oncebird/bird/outbox"
)

var unprintable = regexp.MustCompile(`[\pC\p{Zl}\p{Zp}]`)

// text escapes what a terminal would obey or hide. The escapes are JSON's, so
// compact JSON keeps its meaning.
func text(s string) string {
	return unprintable.ReplaceAllStringFunc(strings.ToValidUTF8(s, "\uFFFD"), func(character string) (escaped string) {
		for _, unit := range utf16.Encode([]rune(character)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// printable is what has a form in JSON.
type printable interface {
	*outbox.Entry | shown | outbox.Group | outbox.Counts | report | failure
}

func printJSON[T printable](before string, value T, after string) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Print(before, text(string(data)), after)
	}
	return err
}

type table struct{ *tabwriter.Writer }

func newTable() table { return table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = text(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func idsOrError(e *outbox.Entry) string {
	if e.Failure != nil {
		return e.Failure.Message
	}
	return strings.Join(e.IDs, " ")
}

// printRows prints what each gives it, as it comes. That makes a table, or an array of JSON.
func printRows[T printable](o operator, heads []string, cells func(T) []string, each func(show func(T)) error) error {
	var (
		t      = newTable()
		rows   int
		failed error
	)
	if o.json {
		before, end := "[\n", "[]"
		err := each(func(item T) {
			failed = cmp.Or(failed, printJSON(before, item, ""))
			before, end = ",\n", "\n]"
		})
		if err = cmp.Or(err, failed); err == nil {
			_, err = fmt.Println(end)
		}
		return err
	}
	t.row(heads...)
	err := each(func(item T) {
		t.row(cells(item)...)
		rows++
		if rows%1000 == 0 { // a table holds its rows until then
			failed = cmp.Or(failed, t.Flush())
		}
	})
	if err != nil {
		return err
	}
	return cmp.Or(failed, t.Flush())
}

// shown is an entry with its delivery status, and its chain if it is in one.
type shown struct {
	*outbox.Entry
	Delivery *outbox.Delivery `json:"delivery"`
	Chain    *outbox.Chain    `json:"chain,omitempty"`
}

func (o operator) printCounts(n outbox.Counts) error {
	if o.json {
		return printJSON("", n, "\n")
	}
	printCounts(n)
	return nil
}

func (o operator) printEntry(e shown) error {
	if o.json {
		return printJSON("", e, "\n")
	}
	rows := [][2]string{
		{"key", e.Key}, {"state", string(e.State)}, {"since", moment(e.ChangedAt)}, {"enqueued", moment(e.CreatedAt)},
		{"to", strings.Join(e.Recipients, " ")}, {"category", e.Category}, {"subject", e.Subject}, {"template", e.Template},
		{"request", strings.TrimSpace(e.Method + " " + e.Path)}, {"wire key", e.WireKey}, {"attempts", strconv.Itoa(e.Attempts)},
		{"in doubt since", moment(e.InDoubtSince)}, {"due", moment(e.DueAt)}, {"ids", strings.Join(e.IDs, " ")}, {"leg", e.LegID},
		{"group", e.Group}, {"priority", map[outbox.Priority]string{outbox.PriorityUrgent: "urgent", outbox.PriorityBulk: "bulk"}[e.Priority]},
		{"expires", moment(e.ExpiresAt)}, {"cancel wanted", yes(e.CancelWanted)}, {"erased", yes(e.Erased)}, {"at most once", yes(e.AtMostOnce)},
		{"accepted by", string(e.AcceptedBy)}, {"possible duplicate", yes(e.PossibleDuplicate)},
		{"delivery", string(e.Delivery.Status)}, {"pressed", e.Delivery.Digit},
	}
	for _, r := range e.Delivery.Recipients {
		rows = append(rows, [2]string{"recipient", strings.TrimSpace(strings.Join([]string{r.Address, r.Status, moment(r.At), r.Reason}, " "))})
	}
	for _, a := range e.FailedAttempts {
		rows = append(rows, [2]string{"failed attempt", fmt.Sprint(moment(a.At), " ", a.Outcome, ": ", a.Cause)})
	}
	if f := e.Failure; f != nil {
		rows = append(rows, [][2]string{{"error", f.Message}, {"code", f.Code}, {"request id", f.RequestID}, {"look-alikes", strings.Join(f.LookAlikes, " ")}}...)
		for _, detail := range f.Details {
			rows = append(rows, [2]string{"detail", detail.Param + ": " + detail.Message})
		}
	}
	t := newTable()
	for _, row := range rows {
		if row[1] != "" {
			t.row(row[:]...)
		}
	}
	if err := t.Flush(); err != nil || e.Chain == nil {
		return err
	}
	return printChain(e.Chain)
}

func printChain(chain *outbox.Chain) error {
	switch {
	case chain.Reached != "":
		fmt.Printf("\nIts chain reached someone by %s, at %s.\n", text(chain.Reached), moment(chain.ReachedAt))
	case chain.Done:
		fmt.Print("\nIts chain has no step left, and is not known to have reached anyone.\n")
	default:
		fmt.Print("\nIts chain is under way.\n")
	}
	t := newTable()
	t.row("STEP", "STATE", "SINCE", "DELIVERY", "PRESSED", "FALLBACK FOR")
	for _, step := range chain.Steps {
		e, fallback := step.Entry, ""
		if e.Fallback.For != "" {
			fallback = fmt.Sprint(e.Fallback.For, ", after ", e.Fallback.After)
		}
		t.row(e.Key, string(e.State), moment(e.ChangedAt), string(step.Delivery.Status), step.Delivery.Digit, fallback)
	}
	return t.Flush()
}

func yes(on bool) string {
	if on {
		return "yes"
	}
	return ""
}
