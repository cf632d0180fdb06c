// Command checkout stores an order and its receipt in one transaction. It runs on the
// stand-in, and never calls Bird.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox/sqlite"
)

func main() {
	ctx := context.Background()
	srv := must(birdtest.Start())
	defer srv.Close()
	dir := must(os.MkdirTemp("", "checkout"))
	defer os.RemoveAll(dir)
	box := must(sqlite.Open(ctx, filepath.Join(dir, "shop.db"), srv.Client()))
	defer box.Close()
	must(box.DB().ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY, email TEXT UNIQUE)`))

	for _, id := range []string{"ord_1", "ord_2"} { // the table takes one order from each customer
		fmt.Println(id, "is placed:", placeOrder(ctx, box, id, "ada@harbor.dev") == nil)
	}
	srv.Inject(birdtest.DropAfter())
	if err := box.Drain(ctx); err != nil { // a server calls Run in its place
		log.Panic(err)
	}
	for _, email := range srv.Emails() {
		fmt.Println("The stand-in accepted:", email.Subject)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
