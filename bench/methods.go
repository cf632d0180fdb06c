package main

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
)

// methods times each thing that a user does with an outbox.
func methods() {
	srv := httptest.NewServer(http.HandlerFunc(acceptByNumber))
	defer srv.Close()
	var (
		columns []string
		all     []timings
	)
	command := buildCommand()
	defer os.RemoveAll(filepath.Dir(command))
	for _, name := range storeNames() {
		for _, size := range sizes {
			t := &tour{store: stores[name](setup{url: srv.URL}.client()), size: size, command: command}
			t.whilePending()
			t.onceSent()
			t.withdrawing()
			t.close()
			columns, all = append(columns, fmt.Sprint(name, ", ", size)), append(all, t.timings)
		}
	}
	printTimings("The outbox, with so many messages", columns, all)
}

func buildCommand() (path string) {
	path = filepath.Join(must(os.MkdirTemp("", "bench")), "birdoutbox")
	check(exec.CommandContext(context.Background(), "go", "-C", "../outbox", "build", "-o", path, "./cmd/birdoutbox").Run())
	return path
}

// tour takes one outbox through its life. Half of its messages are of largeGroup, and the rest of 199 others.
type tour struct {
	store
	timings
	size int
	// command is the path of birdoutbox.
	command string
}

func (t *tour) whilePending() {
	ctx, box, all := context.Background(), t.box, outbox.Added{Since: time.Now().Add(-time.Minute)}
	t.perMessage("`Add` of many", t.size, func() { t.addTenants(0, t.size) })
	t.each("`Add` of one", func(i int) { t.addTenants(t.size+i, 1) })
	t.each("`Replace`", func(i int) {
		must(box.Replace(ctx, outbox.Message{Key: keyOf(t.size + i), Params: small(i), Priority: outbox.PriorityBulk}))
	})
	t.each("`Cancel`", func(i int) { must(box.Cancel(ctx, keyOf(t.size+i))) })
	t.each("`Get`", func(i int) { must(box.Get(ctx, keyOf(i))) })
	t.each("`Chain`", func(i int) { must(box.Chain(ctx, keyOf(i))) })
	t.each("`Find`", func(i int) { exhaust(box.Find(ctx, reader(i))) })
	t.each("`Counts`", func(int) { must(box.Counts(ctx)) })
	t.each("`GroupCounts`", func(int) { must(box.GroupCounts(ctx, largeGroup)) })
	t.each("`Groups`", func(int) { must(box.Groups(ctx, "tenant/")) })
	t.each("`CountAdded`", func(int) { must(box.CountAdded(ctx, all)) })
	t.each("`Stats`", func(int) { must(box.Stats(ctx)) })
	t.each("`Health`", func(int) { must(box.Health(ctx)) })
	t.perMessage("`List`", t.size, func() { exhaust(box.List(ctx, outbox.StatePending)) })
	t.perMessage("`Pause`", t.size/2, func() { check(box.Pause(ctx, largeGroup)) })
	t.perMessage("`Resume`", t.size/2, func() { check(box.Resume(ctx, largeGroup)) })
	t.perMessage("`PauseAll`", t.size, func() { check(box.PauseAll(ctx)) })
	t.perMessage("`ResumeAll`", t.size, func() { check(box.ResumeAll(ctx)) })
	t.page("Console: the first page, with all pending", "")
	t.page("Console: the pending messages", "state=pending")
}

func (t *tour) onceSent() {
	ctx, box := context.Background(), t.box
	t.perMessage("`Drain`, in batches", t.size, func() { check(box.Drain(ctx)) })
	t.perMessage("`Record`, from 16 goroutines", t.size, t.report)
	t.each("`Delivery`", func(i int) { must(box.Delivery(ctx, keyOf(i))) })
	t.each("`GroupDeliveryCounts`", func(int) { must(box.GroupDeliveryCounts(ctx, largeGroup)) })
	t.perMessage("`GroupDeliveries`", t.size*4/10, func() { exhaust(box.GroupDeliveries(ctx, largeGroup, outbox.DeliveryDelivered)) })
	t.once("`birdoutbox status`", func() { t.run("status") })
	t.once("`birdoutbox show`", func() { t.run("show", keyOf(0)) })
	t.perMessage("`birdoutbox list`", t.size, func() { t.run("list") })
	t.perMessage("`birdoutbox list -json`", t.size, func() { t.run("list", "-json") })
	t.perMessage("`birdoutbox failures`", t.size/10, func() { t.run("failures", largeGroup) })
	t.page("Console: the first page, with all sent", "")
	t.page("Console: a search for an address that has half of the messages", "q="+archive)
	t.page("Console: a search for one of Bird's ids", "q=em_776")
	t.page("Console: a search for a prefix of all groups", "q=tenant")
	t.page("Console: a group's bounces", "group="+largeGroup+"&delivery=failed")
	t.page("Console: the confirmation of erasing half of the messages", "do=erase&group="+largeGroup)
}

func (t *tour) withdrawing() {
	ctx, box := context.Background(), t.box
	t.each("`Erase`", func(i int) { must(box.Erase(ctx, keyOf(1+2*i))) })
	t.each("`EraseAddress`", func(i int) { must(box.EraseAddress(ctx, reader(101+2*i))) })
	t.perMessage("`EraseGroup`", t.size/2, func() { must(box.EraseGroup(ctx, largeGroup)) })

	added := outbox.Added{Since: time.Now()}
	t.addTenants(2*t.size, t.size)
	t.perMessage("`CancelGroup`", t.size/2, func() { must(box.CancelGroup(ctx, largeGroup)) })
	t.perMessage("`Restored`", t.size/2, func() { check(box.Restored(ctx, time.Now().Add(-time.Minute))) })
	t.perMessage("`CancelAdded`", t.size/2, func() { must(box.CancelAdded(ctx, added)) })
}

func (t *tour) page(name, query string) {
	handler := console.Handler(t.box, console.WithActions())
	t.each(name, func(int) { load(handler, "/?"+query) })
}

func (t *tour) run(args ...string) {
	cmd := exec.CommandContext(context.Background(), t.command, append(args, t.flags...)...)
	cmd.Stderr = os.Stderr
	check(cmd.Run())
}

func exhaust[T any](all iter.Seq2[T, error]) {
	for _, err := range all {
		check(err)
	}
}
