package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	modernc "modernc.org/sqlite"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

const largeBacklog = 200_000

func backlogs() {
	srv := httptest.NewServer(http.HandlerFunc(acceptAll))
	defer srv.Close()
	storeTable("A large backlog, and none",
		measure{"`List` of 200,000 just after enqueueing them; peak memory of a worker on them", func(name string) string {
			s := stores[name](setup{url: srv.URL}.client())
			defer s.close()
			s.enqueueAll(largeBacklog)
			start := time.Now()
			for _, err := range s.box.List(context.Background(), outbox.StatePending) {
				check(err)
			}
			return fmt.Sprintf("%.1f s; %s", time.Since(start).Seconds(), peakMemory("work", name, srv.URL, s.place))
		}},
		measure{"Statements a second of an idle worker, with River's", func(name string) string { return idleStatements(name, srv.URL) }},
	)
}

func idleStatements(name, url string) string {
	const settle, watch = 5 * time.Second, 20 * time.Second
	ctx, client, statements := context.Background(), setup{url: url}.client(), new(counter)
	s := stores[name](client)
	defer s.close()
	var box *outbox.Box
	if name == "SQLite" {
		db := sql.OpenDB(countingSQLite{s.place + "?_pragma=busy_timeout(10000)&_txlock=immediate", statements})
		defer db.Close()
		box = must(sqlite.OpenDB(ctx, db, client)).Box
	} else {
		config := must(pgxpool.ParseConfig(os.Getenv(postgresVariable)))
		config.ConnConfig.Tracer = statements
		pool := must(pgxpool.NewWithConfig(ctx, config))
		defer pool.Close()
		box = must(postgres.OpenSchema(ctx, pool, s.place, client)).Box
	}
	defer box.Close()
	store{box: box}.start()
	time.Sleep(settle)
	before := statements.Load()
	time.Sleep(watch)
	return fmt.Sprintf("%.1f", float64(statements.Load()-before)/watch.Seconds())
}

// counter counts statements, BEGIN and COMMIT too.
type counter struct {
	atomic.Int64
	// only, if set, is text that they have to contain.
	only string
}

func (c *counter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, query pgx.TraceQueryStartData) context.Context {
	if strings.Contains(query.SQL, c.only) {
		c.Add(1)
	}
	return ctx
}

func (*counter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

type countingSQLite struct {
	source     string
	statements *counter
}

func (countingSQLite) Driver() driver.Driver { return new(modernc.Driver) }

func (c countingSQLite) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.source)
	return countingConn{conn, c.statements}, err
}

// countingConn has only the basic methods, so every statement is prepared.
type countingConn struct {
	driver.Conn
	statements *counter
}

func (c countingConn) Prepare(query string) (driver.Stmt, error) {
	prepared, err := c.Conn.Prepare(query)
	return countingStmt{prepared, c.statements}, err
}

type countingStmt struct {
	driver.Stmt
	statements *counter
}

func (s countingStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	s.statements.Add(1)
	return s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (s countingStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	s.statements.Add(1)
	return s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
}

func (c countingConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	c.statements.Add(2)
	return c.Conn.(driver.ConnBeginTx).BeginTx(ctx, opts)
}
