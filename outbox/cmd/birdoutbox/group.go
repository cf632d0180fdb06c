package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// checkGroup refuses a group that the outbox does not have, since its name is probably mistyped.
func (c *console) checkGroup(ctx context.Context) error {
	if c.group == "" || c.force {
		return nil
	}
	groups, err := c.box.Groups(ctx)
	if err != nil || slices.Contains(groups, c.group) {
		return err
	}
	hint := ""
	if near := nearest(c.group, groups); len(near) > 0 {
		hint = fmt.Sprintf("; the nearest names are %q", near)
	}
	return fmt.Errorf("group %.300q has no entries%s; add -force if it is meant", c.group, hint)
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
