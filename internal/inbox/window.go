package inbox

import "slices"

const (
	pageSize = 100
	// longestPage is how far the first page grows while someone is reading it.
	longestPage = 500
)

// window says which page of a list is wanted. It goes by serials, so that a page stays put as rows arrive.
type window struct {
	// Before and After ask for the rows next to one, and can be zero. After is -1 for the oldest page.
	Before, After int
	// Through has the first page reach down to a row.
	Through int
}

// of returns the part of a list that the window shows. The serials rise.
func (w window) of(serials []int) (from, to int) {
	placeOf := func(serial int) int {
		place, _ := slices.BinarySearch(serials, serial)
		return place
	}
	switch to = len(serials); {
	case w.After != 0:
		from = min(placeOf(w.After+1), max(to-pageSize, 0))
		return from, min(from+pageSize, to)
	case w.Before != 0:
		to = placeOf(w.Before)
	case w.Through != 0 && placeOf(w.Through) < to-pageSize:
		from = placeOf(w.Through)
		return from, min(from+longestPage, to)
	}
	return max(to-pageSize, 0), to
}
