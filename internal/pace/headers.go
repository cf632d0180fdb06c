package pace

import (
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/dunglas/httpsfv"
)

// This file reads RateLimit and RateLimit-Policy, by the IETF's draft ratelimit-headers, number 11.

// maxPause is the longest wait that calls impose on each other. One wrong header
// must not stop a client for hours; past it, each call asks Bird for itself.
const maxPause = 10 * time.Minute

// reading is what one answer says of a rate limit.
type reading struct {
	// policy is empty if there is only a Retry-After.
	policy string
	// partition is empty if Bird names none.
	partition string
	left      int
	reset     time.Duration
	// guessed is set if the answer gave no reset. That is then a whole window, or zero.
	guessed bool
	// quota and window are zero if they are not known.
	quota  int
	window time.Duration
}

// read returns the limit with the least left, under the names of all that the headers list.
func read(h http.Header) (binding reading, ok bool) {
	limits := parseList(h["Ratelimit"], "r", "t")
	if len(limits) == 0 {
		return reading{}, false
	}
	policies := parsePolicies(h["Ratelimit-Policy"])
	var names, partitions string
	for _, limit := range limits {
		names, partitions = names+limit.name+"\n", partitions+limit.partition
		r := readingOf(limit, policies)
		if r.reset > maxPause || r.window > 0 && r.reset > r.window+time.Second {
			continue
		}
		if !ok || r.left < binding.left || r.left == binding.left && r.reset > binding.reset {
			binding, ok = r, true
		}
	}
	if ok {
		binding.policy, binding.partition = names, partitions
	}
	return binding, ok
}

func readingOf(limit item, policies []item) reading {
	r := reading{left: limit.count, reset: limit.time, guessed: !limit.hasTime}
	for _, policy := range policies {
		applies := policy.name == limit.name && (policy.partition == limit.partition || r.quota == 0 && (policy.partition == "" || limit.partition == ""))
		if applies && policy.ofRequests && policy.count > 0 && policy.time > 0 {
			r.quota, r.window = policy.count, policy.time
		}
	}
	if r.guessed {
		r.reset = r.window
	}
	return r
}

// item is a member of either header: a name with a count, and perhaps a time.
type item struct {
	name, partition string
	count           int
	time            time.Duration
	hasTime         bool
	// ofRequests is false for a quota of something else, such as bytes.
	ofRequests bool
}

// parseList returns nothing for a header with any fault, as the draft asks.
func parseList(lines []string, countKey, timeKey string) []item {
	if len(lines) == 0 {
		return nil
	}
	members, err := httpsfv.UnmarshalList(lines)
	if err != nil {
		return nil
	}
	items := make([]item, len(members))
	for i, member := range members {
		var valid bool
		if items[i], valid = parseItem(member, countKey, timeKey); !valid {
			return nil
		}
	}
	return items
}

func parseItem(member httpsfv.Member, countKey, timeKey string) (_ item, valid bool) {
	parsed, _ := member.(httpsfv.Item)
	name, named := parsed.Value.(string)
	if !named {
		return item{}, false
	}
	count, _ := param(parsed, countKey, int64(-1))
	seconds, hasTime := param(parsed, timeKey, int64(-1))
	partition, _ := param(parsed, "pk", []byte(nil))
	unit, hasUnit := param(parsed, "qu", "")
	return item{
		name: name, partition: string(partition), count: int(min(count, math.MaxInt32)),
		time: time.Duration(min(max(seconds, 0), math.MaxInt32)) * time.Second, hasTime: hasTime, ofRequests: !hasUnit || unit == "requests",
	}, count >= 0 && (seconds >= 0 || !hasTime)
}

// param returns a parameter's value, or otherwise if it is absent or of another type.
func param[T int64 | string | []byte](of httpsfv.Item, key string, otherwise T) (_ T, present bool) {
	value, present := of.Params.Get(key)
	if typed, ok := value.(T); ok {
		return typed, true
	}
	return otherwise, present
}

type parsedPolicies struct {
	line  string
	items []item
}

// lastPolicies saves parsing the same header for each answer.
var lastPolicies atomic.Pointer[parsedPolicies]

func parsePolicies(lines []string) []item {
	if len(lines) != 1 {
		return parseList(lines, "q", "w")
	}
	last := lastPolicies.Load()
	if last == nil || last.line != lines[0] {
		last = &parsedPolicies{lines[0], parseList(lines, "q", "w")}
		lastPolicies.Store(last)
	}
	return last.items
}

// RoomOf returns what one answer's headers say of its quota. It is zero unless they name its size.
func RoomOf(h http.Header, now time.Time) Room {
	r, _ := read(h)
	if r.quota == 0 {
		return Room{}
	}
	return Room{Left: r.left, ResetAt: now.Add(min(r.reset, maxPause)), Quota: r.quota, Window: min(r.window, maxPause)}
}
