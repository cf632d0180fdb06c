// Package slice has the few functions on slices that package slices lacks. None changes its argument.
package slice

import (
	"cmp"
	"slices"
)

// Map returns what a function makes of each item, and nil if there are none.
func Map[T, U any](items []T, of func(T) U) []U {
	all := slices.Grow([]U(nil), len(items))
	for _, item := range items {
		all = append(all, of(item))
	}
	return all
}

// Filter returns the items that pass a test.
func Filter[T any](items []T, keep func(T) bool) []T {
	kept := items[:0:0] // which is nil only if items is
	for i, item := range items {
		if keep(item) {
			kept = append(slices.Grow(kept, len(items)-i), item)
		}
	}
	return kept
}

// Unique returns each item once, sorted.
func Unique[T cmp.Ordered](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }

// First returns zero if there are no items.
func First[T any](items []T) (zero T) {
	if len(items) == 0 {
		return zero
	}
	return items[0]
}
