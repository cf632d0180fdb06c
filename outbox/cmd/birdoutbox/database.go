package main

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

var (
	sqliteURL  = regexp.MustCompile(`^(?i)(file|sqlite3?):`)
	serverName = regexp.MustCompile(`://|(^|\s)(host|hostaddr|port|user|password|dbname|service)\s*=`)
	serverForm = regexp.MustCompile(`^(postgres(ql)?://|[a-z_]+\s*=\s*[^\s:]*(:[^/]|\s|$))`)
	comment    = regexp.MustCompile(`://\S*\s+#`)
	password   = regexp.MustCompile(`(?i)(password\s*=\s*)('[^']*'|[^\s"]+)|(://[^\s:/@]*:)\S*@`)
)

var errServerForm = errors.New("the database is not written as postgres://user:…/name or as host=… dbname=…; " +
	"escape or quote a password that has special characters")

// withoutPasswords is for errors, which can quote a mistyped command line.
func withoutPasswords(text string) string { return password.ReplaceAllString(text, "$1$3…") }

// open opens the outbox at a location as people write it. release follows its Close.
func open(ctx context.Context, location, schema string, client *bird.Client, opts []outbox.Option) (box *outbox.Box, release func(), err error) {
	if location == "" {
		return nil, nil, errors.New("name the database with -db or BIRD_OUTBOX_DB")
	}
	if comment.MatchString(location) {
		return nil, nil, errors.New("the database's name ends in what looks like a comment; remove it")
	}
	if sqliteURL.MatchString(location) || !serverName.MatchString(location) {
		opened, err := sqlite.Open(ctx, location, client, opts...)
		if err != nil {
			return nil, nil, err
		}
		return opened.Box, func() {}, nil
	}

	// pgx takes any other text for settings, and would fill in the default server for those that it lacks.
	if !serverForm.MatchString(location) {
		return nil, nil, errServerForm
	}
	config, err := pgxpool.ParseConfig(location)
	// With a stray / or @ in the password, part of it passes for the host or the database.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, nil, errServerForm
	}
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // which any pooler takes
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	opened, err := postgres.OpenSchema(ctx, pool, schema, client, opts...)
	if err != nil {
		pool.Close()
		return nil, nil, err
	}
	return opened.Box, pool.Close, nil
}
