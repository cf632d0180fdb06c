package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/oncebird/bird"
)

func scale() {
	table("Ten times the size", "By hand, time", "bird, time", "bird, bytes allocated")
	growth := func(small, large sample) (time, bytes string) {
		return fmt.Sprintf("%.1f×", large.seconds/small.seconds), fmt.Sprintf("%.1f×", large.bytes/small.bytes)
	}
	for _, w := range []struct {
		name string
		size int
		make func(maker, int) func()
	}{
		{"Messages in a batch", 100, func(p maker, n int) func() { return accepting(p, batch(n)) }},
		{"Attachment, KiB", 2048, func(p maker, n int) func() { return accepting(p, withAttachment(n<<10)) }},
		{"Goroutines, all in flight at once", 1000, inFlight},
	} {
		s := compare(w.make(byHand, w.size), w.make(byHand, 10*w.size), w.make(withBird, w.size), w.make(withBird, 10*w.size))
		baseline, _ := growth(s[0], s[1])
		time, bytes := growth(s[2], s[3])
		row(fmt.Sprintf("%s: %d to %d", w.name, w.size, 10*w.size), baseline, time, bytes)
	}
	s := compare(listing(10), listing(100))
	time, bytes := growth(s[0], s[1])
	row("Pages listed: 10 to 100", "", time, bytes)

	emails := withAttachment(10 << 20)
	_, body := encode(emails)
	s = compare(thirdTimeLucky(retryable, emails), thirdTimeLucky(withBird, emails))
	size := float64(len(body))
	table("A 10 MiB attachment over three attempts", "go-retryablehttp", "bird")
	row("Bytes allocated, against the size of the request", times(s[0].bytes/size), times(s[1].bytes/size))
}

func thirdTimeLucky(p maker, emails []bird.EmailSendParams) func() {
	attempts := 0
	send := p(setup{url: nowhere, hurry: true, transport: inMemory(func(req *http.Request) (int, []byte) {
		if req.Method == http.MethodGet {
			return http.StatusForbidden, nil // so that a look-up is no attempt, and does not wait for the list
		}
		if attempts++; attempts%3 != 0 {
			return http.StatusBadGateway, nil
		}
		return http.StatusAccepted, []byte(accepted)
	})})
	return func() { check(send(context.Background(), emails...)) }
}

func inFlight(p maker, goroutines int) func() {
	var arriving sync.WaitGroup
	email, body := small(0), answerTo(1)
	send := p(setup{url: nowhere, transport: inMemory(func(*http.Request) (int, []byte) {
		arriving.Done()
		arriving.Wait()
		return http.StatusAccepted, body
	})})
	return func() {
		arriving.Add(goroutines)
		share(goroutines, goroutines, func(int) { check(send(context.Background(), email)) })
	}
}

func listing(pages int) func() {
	const pageSize = 100
	bodies, cursor := map[string][]byte{}, ""
	for page := 1; page <= pages; page++ {
		next := "null"
		if page < pages {
			next = strconv.Quote(strconv.Itoa(page))
		}
		bodies[cursor], cursor = []byte(`{"data":[`+repeated(accepted, pageSize)+`],"next_cursor":`+next+`}`), strconv.Itoa(page)
	}
	client := setup{url: nowhere, transport: inMemory(func(req *http.Request) (int, []byte) {
		return http.StatusOK, bodies[req.URL.Query().Get("starting_after")]
	})}.client()
	return func() {
		listed := 0
		for _, err := range client.Email.List(context.Background(), bird.EmailListParams{}) {
			check(err)
			listed++
		}
		if listed != pages*pageSize {
			check(fmt.Errorf("%d pages gave %d messages", pages, listed))
		}
	}
}
