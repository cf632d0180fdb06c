package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/oncebird/bird/internal/hostname"
	"github.com/oncebird/bird/outbox/console"
)

func serve(cmd *cli.Command) (job, error) {
	at, err := net.ResolveTCPAddr("tcp", cmd.String("addr"))
	if err != nil {
		return job{}, fmt.Errorf("-addr: %w", err)
	} else if !at.IP.IsLoopback() {
		return job{}, fmt.Errorf("-addr %s is not on loopback, and the console has no login; use an SSH tunnel, or mount console.Handler behind your own", cmd.String("addr"))
	}
	var opts []console.Option
	if cmd.Bool("actions") {
		opts = append(opts, console.WithActions())
	}
	return job{do: func(ctx context.Context, o operator) error {
		listener, err := net.ListenTCP("tcp", at)
		if err != nil {
			return err
		}
		fmt.Printf("http://%s/\n", listener.Addr())
		fmt.Fprintln(os.Stderr, "Open that in a browser. Anyone on this machine can, as there is no login. Ctrl-C stops it.")
		server := &http.Server{Handler: byLocalName(console.Handler(o.box, opts...)), ReadHeaderTimeout: time.Minute}
		defer context.AfterFunc(ctx, func() { server.Close() })()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}}, noArguments(cmd)
}

// byLocalName keeps out a web site whose own name was pointed at this machine, and which could then
// read the console as its own.
func byLocalName(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hostname.IsLocal((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "This console answers only by a name such as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
