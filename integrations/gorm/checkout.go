package main

import (
	"context"
	"database/sql"

	"gorm.io/gorm"

	"github.com/oncebird/bird/outbox"
)

// Order is a row of the shop's own.
type Order struct {
	ID    string
	Email string `gorm:"unique"`
}

func placeOrder(ctx context.Context, db *gorm.DB, box *outbox.TxBox[*sql.Tx], order Order, receipt outbox.Message) error {
	return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		conn := tx.Statement.ConnPool
		if prepared, ok := conn.(*gorm.PreparedStmtTX); ok { // with PrepareStmt on
			conn = prepared.Tx
		}
		if _, err := box.AddTx(ctx, conn.(*sql.Tx), receipt); err != nil {
			return err
		}
		return tx.Create(&order).Error
	})
}
