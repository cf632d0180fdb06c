package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/oncebird/bird/birdtest"
)

const faultNames = "none, drop-before, drop-after, cut, stall-before, stall-after, unavailable,\n" +
	"status-before=503, status-after=500, stored=402, slow=10s, rate-limited=2s, outage=5s"

var (
	plainFaults = map[string]birdtest.Fault{
		"none": {}, "drop-before": birdtest.DropBefore(), "drop-after": birdtest.DropAfter(), "cut": birdtest.CutBody(),
		"stall-before": birdtest.StallBefore(), "stall-after": birdtest.StallAfter(),
		"unavailable": birdtest.Unavailable(), "rate-limited": birdtest.RateLimited(0),
	}
	statusFaults = map[string]func(int) birdtest.Fault{
		"status-before": birdtest.StatusBefore, "status-after": birdtest.StatusAfter, "stored": birdtest.StoredRefusal,
	}
	timedFaults = map[string]func(time.Duration) birdtest.Fault{
		"slow": birdtest.Slow, "rate-limited": birdtest.RateLimited, "outage": birdtest.Outage,
	}
)

// faultList is a flag of faults with commas between them.
type faultList []birdtest.Fault

func (l *faultList) String() string { return "" }

func (l *faultList) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		fault, err := parseFault(strings.TrimSpace(item))
		if err != nil {
			return err
		}
		*l = append(*l, fault)
	}
	return nil
}

func parseFault(text string) (birdtest.Fault, error) {
	if fault, ok := plainFaults[text]; ok {
		return fault, nil
	}
	name, argument, _ := strings.Cut(text, "=")
	if status, err := strconv.Atoi(argument); err == nil && status >= 200 && status <= 599 && statusFaults[name] != nil {
		return statusFaults[name](status), nil
	}
	if wait, err := time.ParseDuration(argument); err == nil && timedFaults[name] != nil {
		return timedFaults[name](wait), nil
	}
	return birdtest.Fault{}, fmt.Errorf("%q is not a fault; they look like: %s", text, faultNames)
}
