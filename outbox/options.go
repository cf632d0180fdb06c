package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// Option configures an outbox.
type Option func(*config) error

type config struct {
	workers          int
	lease            time.Duration
	listLag          time.Duration
	grace            time.Duration
	retention        time.Duration // zero if none is named
	backoffInitial   time.Duration
	backoffMax       time.Duration
	logger           *slog.Logger
	callback         func(context.Context, *Entry) error
	deliveryCallback func(context.Context, *Delivery) error
	tracer           Tracer
	mustExist        bool
	keepsSubjects    bool
}

func configure(opts []Option) (config, error) {
	c := config{
		workers: 64, lease: 30 * time.Second, listLag: 10 * time.Second, grace: 10 * time.Second,
		backoffInitial: 500 * time.Millisecond, backoffMax: 2 * time.Minute, logger: slog.Default(), tracer: noTracer{},
	}
	for _, opt := range opts {
		if err := opt(&c); err != nil {
			return c, fmt.Errorf("outbox: %w", err)
		}
	}
	return c, nil
}

func checked(valid bool, need string, set func(*config)) Option {
	return func(c *config) error {
		if !valid {
			return errors.New(need)
		}
		set(c)
		return nil
	}
}

// WithCallback has [Box.Run] call callback for each entry that leaves
// the pending state, one at a time. The call is made at least once: after
// an error, a panic or a crash it is made again later. With several workers, any
// that has a callback may get it. It hears of each acceptance of a call that Bird turns away.
//
// Each call's context has a deadline of one lease. A call that outlasts it counts as
// failed, and the next one starts without waiting for it.
func WithCallback(callback func(context.Context, *Entry) error) Option {
	return checked(callback != nil, "WithCallback needs a function", func(c *config) { c.callback = callback })
}

// WithDeliveryCallback has [Box.Run] call callback when an entry's delivery status is first other than
// [DeliveryPending], and whenever it becomes another, as when a bounce follows a delivery. It gets
// the delivery status as it is by then. The guarantees are those of [WithCallback], and the two never run at once.
//
// The outbox reads delivery statuses from Bird only for calls, and for messages that a fallback waits on.
// It knows any other's from [Box.Record] and [Box.Refresh].
func WithDeliveryCallback(callback func(context.Context, *Delivery) error) Option {
	return checked(callback != nil, "WithDeliveryCallback needs a function", func(c *config) { c.deliveryCallback = callback })
}

// WithWorkers sets how many sends one worker makes at once in each lane; 64 by
// default. Fewer go at once if their bodies are over 24 MiB together.
func WithWorkers(n int) Option {
	return checked(n >= 1 && n <= 1000, "WithWorkers needs 1 to 1000", func(c *config) { c.workers = n })
}

// WithLease sets how long after a worker dies its entries are taken up; 30 s by
// default. A living worker renews its leases.
func WithLease(d time.Duration) Option {
	return checked(d >= time.Second, "WithLease needs at least a second", func(c *config) { c.lease = d })
}

// WithListLag sets the longest that Bird is expected to take to list a message;
// 10 s by default. An entry in doubt is resent only if the list lacks it that long
// after its attempt. If Bird has forgotten its key, a message that is
// listed later can go twice.
func WithListLag(d time.Duration) Option {
	return checked(d >= 0, "WithListLag needs a time that is not negative", func(c *config) { c.listLag = d })
}

// WithShutdownGrace sets how long the sends in flight get to finish when [Box.Run]
// stops; 10 s by default. One that is cut off stays in doubt, for the next worker.
func WithShutdownGrace(d time.Duration) Option {
	return checked(d >= 0, "WithShutdownGrace needs a time that is not negative", func(c *config) { c.grace = d })
}

// Tracer carries something of the context in which a message is enqueued, such as its
// trace, to the context in which it is sent, also across a restart.
type Tracer interface {
	// Capture returns a short text to store with the entries, or none.
	Capture(ctx context.Context) string
	// Restore returns the context for one attempt or one look-up, given the text of each entry.
	Restore(ctx context.Context, captured []string) context.Context
}

type noTracer struct{}

func (noTracer) Capture(context.Context) string                          { return "" }
func (noTracer) Restore(ctx context.Context, _ []string) context.Context { return ctx }

// WithTracer sets the tracer. Give it to the boxes that enqueue, and to those that run.
func WithTracer(tracer Tracer) Option {
	return checked(tracer != nil, "WithTracer needs a tracer", func(c *config) { c.tracer = tracer })
}

// WithRetention sets how long entries that are neither pending nor unresolved are kept, and so how
// long their keys stay known; 30 days at first. It is stored in the database, and holds for
// every worker until a box is opened with another.
func WithRetention(d time.Duration) Option {
	return checked(d > 0, "WithRetention needs a positive time", func(c *config) { c.retention = d })
}

// WithSubjects keeps the subject of each message that the box adds until its entry is erased or deleted, for
// [Entry] and the console. By default a subject is dropped with the body, as it can hold a code or something private.
func WithSubjects() Option {
	return checked(true, "", func(c *config) { c.keepsSubjects = true })
}

// WithBackoff sets the first wait between an entry's attempts and the longest;
// 500 ms and 2 minutes by default. Waits double and are jittered.
func WithBackoff(initial, longest time.Duration) Option {
	return checked(initial > 0 && longest >= initial, "WithBackoff needs 0 < initial <= longest", func(c *config) {
		c.backoffInitial, c.backoffMax = initial, longest
	})
}

// WithLogger sets where the outbox reports the entries that end rejected, expired or
// unresolved, and the errors that [Box.Run] rides out, such as a database that is down;
// slog.Default() by default. Attempts are logged by the client's own logger.
func WithLogger(logger *slog.Logger) Option {
	return checked(logger != nil, "WithLogger needs a logger", func(c *config) { c.logger = logger })
}

// WithoutMigration opens only an outbox that exists and is up to date, and
// changes no table. It is for tools, and for roles that may not create tables.
func WithoutMigration() Option {
	return checked(true, "", func(c *config) { c.mustExist = true })
}
