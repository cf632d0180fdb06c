package birdtest

// ledger lists what the server remembers, oldest first, to keep it under a limit.
type ledger struct {
	limit int // zero for none
	used  int
	items []remembered
}

type remembered struct {
	size   int
	forget func()
}

// overhead is a generous guess at a record's size apart from its text.
const overhead = 1 << 10

func (l *ledger) add(size int, forget func()) {
	if l.limit == 0 {
		return
	}
	l.items = append(l.items, remembered{size + overhead, forget})
	for l.used += size + overhead; l.used > l.limit && len(l.items) > 1; {
		oldest := shift(&l.items)
		l.used -= oldest.size
		oldest.forget()
	}
}

// shift removes the first item, and leaves no reference to it behind.
func shift[T any](items *[]T) T {
	first := (*items)[0]
	clear((*items)[:1])
	*items = (*items)[1:]
	return first
}

// table holds messages or calls, in order and by id.
type table[T any] struct {
	rows []T
	byID map[string]T
}

func (t *table[T]) add(memory *ledger, id string, row T, size int) {
	if t.byID == nil {
		t.byID = map[string]T{}
	}
	t.rows, t.byID[id] = append(t.rows, row), row
	memory.add(size, func() {
		shift(&t.rows)
		delete(t.byID, id)
	})
}
