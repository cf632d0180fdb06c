package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/postgres"
	"github.com/oncebird/bird/outbox/sqlite"
)

// childVariable has this program do one task, as a process whose peak is its own.
const childVariable = "BIRD_BENCH_CHILD"

// peakMemory runs a task of child on a store. Some also take the place of one that exists.
func peakMemory(task, store, url string, place ...string) string {
	cmd := exec.CommandContext(context.Background(), must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+strings.Join(append([]string{task, store, url}, place...), "\n")), os.Stderr
	return string(bytes.TrimSpace(must(cmd.Output())))
}

func child(spec string) {
	ctx, words := context.Background(), strings.Split(spec, "\n")
	task, name, client := words[0], words[1], setup{url: words[2]}.client()
	existing := func() *outbox.Box {
		if name == "SQLite" {
			return must(sqlite.Open(ctx, words[3], client)).Box
		}
		return must(postgres.OpenSchema(ctx, must(pgxpool.New(ctx, os.Getenv(postgresVariable))), words[3], client)).Box
	}
	switch task {
	case "attachment":
		s := stores[name](client)
		must(s.box.EnqueueEmail(ctx, "report", withAttachment(15 << 20)[0]))
		s.sendAll(1)
		s.close()
	case "work":
		awhile, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		check(existing().Run(awhile))
	}

	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		fmt.Println("measured only on Linux")
		return
	}
	kib := must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
	fmt.Printf("%d MB\n", kib<<10/1e6)
}
