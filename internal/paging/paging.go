// Package paging follows the cursors of Bird's lists.
package paging

import (
	"fmt"
	"iter"
	"maps"
	"net/url"
)

// Page is what a walk needs of one.
type Page[T any] struct {
	Items          []*T
	Next, Previous string
}

// Walk yields the items of every page, fetching each as the loop gets to it. It pages
// backwards if query starts from ending_before. An error is the last yield, and describe
// gives the call's name to one of Walk's own.
func Walk[T any](query url.Values, fetch func(url.Values) (Page[T], error), describe func(error) error) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		q, backwards := maps.Clone(query), query.Has("ending_before")
		param := "starting_after"
		if backwards {
			param = "ending_before"
		}
		seen := map[string]bool{q.Get(param): true}
		for {
			page, err := fetch(q)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range page.Items {
				if item != nil && !yield(item, nil) {
					return
				}
			}
			cursor := page.Next
			if backwards {
				cursor = page.Previous
			}
			if cursor == "" {
				return
			}
			if seen[cursor] {
				yield(nil, describe(fmt.Errorf("cursor %.80q repeats, so the list would never end", cursor)))
				return
			}
			seen[cursor], q[param] = true, []string{cursor}
		}
	}
}
