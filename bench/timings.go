package main

import "time"

// sizes are the numbers of stored messages beside which each thing is timed, so that a cost that grows faster than the work shows.
var sizes = []int{2000, 40_000}

// timings are one column of a table.
type timings []timing

type timing struct {
	name string
	took time.Duration
}

// each notes the median of some calls.
func (t *timings) each(name string, call func(i int)) {
	took := several(21, func(i int) time.Duration { return timed(func() { call(i) }) })
	*t = append(*t, timing{name, median(took)})
}

func (t *timings) once(name string, call func()) { *t = append(*t, timing{name, timed(call)}) }

// perMessage notes one call's time for each of the messages that it works on.
func (t *timings) perMessage(name string, messages int, call func()) {
	*t = append(*t, timing{name + ", for each message", timed(call) / time.Duration(messages)})
}

func timed(call func()) time.Duration {
	start := time.Now()
	call()
	return time.Since(start)
}

func printTimings(title string, columns []string, all []timings) {
	table(append([]string{title}, columns...)...)
	for i, first := range all[0] {
		cells := []string{first.name}
		for _, column := range all {
			cells = append(cells, sample{seconds: column[i].took.Seconds()}.time())
		}
		row(cells...)
	}
}
