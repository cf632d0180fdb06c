// Command gorm stores an order and its receipt in one transaction of GORM's. It runs on the
// stand-in, and never calls Bird.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/sqlitedb"
)

func main() {
	dir, err := os.MkdirTemp("", "gorm")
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
	db, err := gorm.Open(sqlite.Open(path+"?_txlock=immediate&_pragma=busy_timeout(10000)"), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return err
	}
	sqlDB, err := db.DB()
	if err != nil {
		return err
	}
	defer sqlDB.Close()
	box, err := sqlitedb.Open(ctx, sqlDB, srv.Client()) // on PostgreSQL, postgres.OpenDB
	if err != nil {
		return err
	}
	defer box.Close()
	if err := db.AutoMigrate(&Order{}); err != nil {
		return err
	}

	// The table takes one order from each customer, so the last is rolled back.
	for i, order := range []Order{{"ord_1", "ada@harbor.dev"}, {"ord_2", "bo@harbor.dev"}, {"ord_3", "ada@harbor.dev"}} {
		receipt := outbox.Message{Key: bird.Key("receipt", order.ID), Params: bird.EmailSendParams{
			From: "shop@yourdomain.com", To: []string{order.Email}, Subject: "Your receipt", Text: "Thank you.", Category: bird.CategoryTransactional,
		}}
		err := placeOrder(ctx, db.Session(&gorm.Session{PrepareStmt: i == 1}), box, order, receipt)
		fmt.Println(order.ID, "is placed:", err == nil)
	}
	err = box.Drain(ctx) // a server calls Run in its place
	fmt.Printf("The stand-in accepted %d emails.\n", len(srv.Emails()))
	return err
}
