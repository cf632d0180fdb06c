package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/manage"
)

// standIn times the fake Bird through a client, and its inbox. One in ten of its messages has bounced, and left a suppression.
func standIn() {
	var (
		columns []string
		all     []timings
	)
	for _, size := range sizes {
		columns, all = append(columns, fmt.Sprint(size)), append(all, timeStandIn(size))
	}
	printTimings("The stand-in, with so many messages", columns, all)
}

func timeStandIn(size int) (t timings) {
	srv := must(birdtest.Start(birdtest.InMemory(), birdtest.WithInbox()))
	defer srv.Close()
	ctx, client := context.Background(), srv.Client()
	for i := range size / 10 {
		srv.SetEmailFate(reader(10*i), bird.EmailStatusBounced)
	}
	t.perMessage("Batches of emails", size, func() {
		for from := 0; from < size; from += 100 {
			must(client.Email.SendBatch(ctx, bird.EmailSendBatchParams{Messages: several(100, func(i int) bird.EmailSendParams {
				email := invoice(from + i)
				email.To = []string{reader(from + i)}
				return email
			})}))
		}
	})
	t.each("An email", func(i int) { must(client.Email.Send(ctx, invoice(i))) })
	t.each("An SMS", func(i int) { must(client.SMS.Send(ctx, pickup(i))) })
	t.each("The first page of the list", func(int) { must(client.Email.ListPage(ctx, bird.EmailListParams{Limit: 100})) })
	t.each("The list of one recipient", func(i int) { must(client.Email.ListPage(ctx, bird.EmailListParams{To: reader(i)})) })
	t.perMessage("The whole list", size, func() { exhaust(client.Email.List(ctx, bird.EmailListParams{Limit: 100})) })
	t.each("The first page of suppressions", func(int) {
		must(manage.New(client).Suppressions.ListPage(ctx, manage.SuppressionListParams{}))
	})
	for _, page := range [][2]string{{"Inbox: the first page", ""}, {"Inbox: a search that finds nothing", "q=nowhere"}, {"Inbox: the bounces", "status=bounced"}} {
		t.each(page[0], func(int) { load(srv, "http://127.0.0.1/?"+page[1]) })
	}
	large := withAttachment(10 << 20)[0]
	t.once("An email with a 10 MiB attachment", func() { must(client.Email.Send(ctx, large)) })
	return t
}

// load has a handler make a page, with no browser.
func load(handler http.Handler, url string) {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, url, nil))
	if answer.Code != http.StatusOK {
		check(fmt.Errorf("%s is answered with %d", url, answer.Code))
	}
}
