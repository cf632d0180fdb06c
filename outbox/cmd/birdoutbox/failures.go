package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/slice"
)

// failure is one person whom a message did not reach.
type failure struct {
	Key string `json:"key"`
	outbox.Recipient
}

var failureHeads = []string{"KEY", "TO", "STATUS", "AT", "ID", "REASON"}

func (f failure) cells() []string {
	return []string{f.Key, f.Address, f.Status, moment(f.At), f.MessageID, f.Reason}
}

func failures(cmd *cli.Command) (job, error) {
	if cmd.Bool("csv") && cmd.Bool("json") {
		return job{}, errors.New("-csv does not go with -json")
	}
	return onOneGroup(cmd, func(ctx context.Context, o operator) error {
		each := func(show func(failure)) error { return o.eachFailure(ctx, show) }
		if cmd.Bool("csv") {
			return printCSV(each)
		}
		return printRows(o, failureHeads, failure.cells, each)
	})
}

// eachFailure reads only the entries that have one.
func (o operator) eachFailure(ctx context.Context, show func(failure)) error {
	for _, q := range []outbox.Query{
		{Delivery: outbox.DeliveryFailed}, {Delivery: outbox.DeliveryPartial}, {State: outbox.StateRejected}, {State: outbox.StateExpired},
	} {
		q.Group = o.group
		err := o.browse(ctx, q, func(e shown) {
			failed := slice.Filter(e.Delivery.Recipients, func(r outbox.Recipient) bool { return r.Delivery == outbox.DeliveryFailed })
			if len(failed) == 0 { // it is erased
				failed = []outbox.Recipient{{Status: string(e.State), At: e.ChangedAt, Delivery: outbox.DeliveryFailed}}
			}
			for _, r := range failed {
				if r.Address == "" { // the report is about the whole message
					r.Address = strings.Join(e.Recipients, " ")
				}
				show(failure{e.Key, r})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func printCSV(each func(show func(failure)) error) error {
	fmt.Print("\uFEFF") // without which Excel does not read it as UTF-8
	w := csv.NewWriter(os.Stdout)
	w.UseCRLF = true
	_ = w.Write(failureHeads) // the writer keeps its first error
	err := each(func(f failure) { _ = w.Write(slice.Map(f.cells(), asText)) })
	w.Flush()
	return errors.Join(err, w.Error())
}

var (
	// formula matches the start of one. Where a ; parts the cells, as in much of Europe, one can also start after that.
	formula = regexp.MustCompile(`(^|;)([\s"]*[-+=@－＋＝＠])`)
	// numeric matches what a spreadsheet would turn into a number, a date or a truth value.
	numeric = regexp.MustCompile(`(?i)^([0-9e.,:/%$()+ -]*[0-9][0-9e.,:/%$()+ -]*|true|false)$`)
)

// asText puts an apostrophe before whatever a spreadsheet would run or rewrite.
func asText(cell string) string {
	cell = formula.ReplaceAllString(text(cell), "$1'$2")
	if numeric.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
