// Command ent changes an order and adds its mail in one transaction, with ent. It runs on the
// stand-in, and never calls Bird.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/sql/sqlgraph"
	"entgo.io/ent/schema/field"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlite"
)

func main() {
	dir, err := os.MkdirTemp("", "ent")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(dir, "shop.db")), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	srv, err := birdtest.Start()
	if err != nil {
		return err
	}
	defer srv.Close()
	box, err := sqlite.Open(ctx, path, srv.Client()) // on PostgreSQL, postgres.OpenDB
	if err != nil {
		return err
	}
	defer box.Close()
	_, err = box.DB().ExecContext(ctx, `CREATE TABLE orders (id TEXT PRIMARY KEY, status TEXT); INSERT INTO orders VALUES ('ord_1', 'paid')`)
	if err != nil {
		return err
	}

	for _, id := range []string{"ord_1", "ord_2"} { // there is no second, so its mail is rolled back
		err := inTransaction(ctx, box.DB(), func(driver dialect.Driver, tx *sql.Tx) error {
			_, err := box.AddTx(ctx, tx, outbox.Message{Key: bird.Key("shipped", id), Params: bird.EmailSendParams{
				From: "shop@yourdomain.com", To: []string{"ada@harbor.dev"}, Subject: "On its way", Text: "Soon.", Category: bird.CategoryTransactional,
			}})
			if err != nil {
				return err
			}
			return ship(ctx, driver, id)
		})
		fmt.Println(id, "is shipped:", err == nil)
	}
	err = box.Drain(ctx) // a server calls Run in its place
	fmt.Printf("The stand-in accepted %d email.\n", len(srv.Emails()))
	return err
}

// ship makes the call that ent generates for Order.UpdateOneID(id).SetStatus("shipped").Exec(ctx), so
// that this example needs no generated code.
func ship(ctx context.Context, driver dialect.Driver, id string) error {
	spec := sqlgraph.NewUpdateSpec("orders", []string{"id"}, &sqlgraph.FieldSpec{Column: "id", Type: field.TypeString, Value: id})
	spec.SetField("status", field.TypeString, "shipped")
	spec.ScanValues = func([]string) ([]any, error) { return []any{new(string)}, nil }
	spec.Assign = func([]string, []any) error { return nil }
	return sqlgraph.UpdateNode(ctx, driver, spec)
}
