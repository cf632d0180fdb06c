package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/slice"
)

func groups(cmd *cli.Command) (job, error) {
	if cmd.NArg() > 1 {
		return job{}, errors.New("groups takes one prefix at most")
	}
	return job{do: func(ctx context.Context, o operator) error {
		heads := []string{"GROUP", "ENTRIES", "PENDING", "ACCEPTED", "REJECTED", "UNRESOLVED", "DELIVERED", "UNDELIVERED", "PAUSED"}
		return printRows(o, heads, groupRow, func(show func(outbox.Group)) error {
			all, err := o.box.Groups(ctx, cmd.Args().First())
			for _, g := range all {
				show(g)
			}
			return err
		})
	}}, nil
}

func groupRow(g outbox.Group) []string {
	n := g.Counts
	counts := []int{display.Total(n), n.Pending, n.Accepted, n.Rejected, n.Unresolved, g.Deliveries.Delivered, display.Undelivered(g)}
	return slices.Concat([]string{g.Name}, slice.Map(counts, strconv.Itoa), []string{yes(g.Paused)})
}

// checkGroup refuses a group that the outbox does not have, since its name is probably mistyped.
func (o operator) checkGroup(ctx context.Context) error {
	if _, exists, err := hidden.Of(o.box).Group(ctx, o.box, o.group); err != nil || exists {
		return err
	}
	all, err := o.box.Groups(ctx, "")
	if err != nil {
		return err
	}
	names := slice.Map(all, func(g outbox.Group) string { return g.Name })
	hint := ""
	if near := nearest(o.group, names); len(near) > 0 {
		hint = fmt.Sprintf("; the nearest names are %q", near)
	}
	return fmt.Errorf("group %.300q has no entries%s; add -force if it is meant", o.group, hint)
}

func nearest(name string, names []string) []string {
	const most = 3
	distances := make(map[string]int, len(names))
	for _, other := range names {
		distances[other] = levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return names[:min(len(names), most)]
}
