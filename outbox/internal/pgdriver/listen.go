package pgdriver

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/oncebird/bird/outbox/internal/wait"
)

const (
	// noticeChannel is that of every outbox. A notice's payload is the name of a schema.
	noticeChannel = "bird_outbox"
	// ownNoticeTimeout is how long a listener waits for a notice of its own. Behind a pooler that
	// never comes, and it tries again after poolerPause.
	ownNoticeTimeout, poolerPause = 5 * time.Second, 10 * time.Minute
)

var errNoNotices = errors.New("notices do not come")

// listener has the one connection on which all running outboxes of a pool hear their notices.
type listener struct {
	pool    *pgxpool.Pool
	stop    context.CancelFunc
	running sync.WaitGroup

	// These are guarded by the lock of listeners.
	subscribers map[*subscriber]bool
	noticesCome bool
}

type subscriber struct {
	schema schema
	heard  func(noticesCome bool)
}

// listeners has one for each pool on which an outbox is running.
var listeners = struct {
	sync.Mutex
	byPool map[*pgxpool.Pool]*listener
}{byPool: map[*pgxpool.Pool]*listener{}}

func (p pgxPool) listen(ctx context.Context, s schema, heard func(bool)) {
	own := &subscriber{s, heard}
	l := subscribe(p.pool, own)
	<-ctx.Done()

	listeners.Lock()
	delete(l.subscribers, own)
	if len(l.subscribers) == 0 {
		delete(listeners.byPool, l.pool)
		l.stop()
		defer l.running.Wait()
	}
	listeners.Unlock()
}

func subscribe(pool *pgxpool.Pool, s *subscriber) *listener {
	listeners.Lock()
	defer listeners.Unlock()
	l := listeners.byPool[pool]
	if l == nil {
		ctx, stop := context.WithCancel(context.Background())
		l = &listener{pool: pool, stop: stop, subscribers: map[*subscriber]bool{}}
		l.running.Go(func() { l.run(ctx) })
		listeners.byPool[pool] = l
	}
	l.subscribers[s] = true
	s.heard(l.noticesCome)
	return l
}

// run connects anew whenever the connection is lost. It reports no error: the workers poll
// meanwhile, and tell of a database that is down.
func (l *listener) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := time.Second
		if err := l.listen(ctx); errors.Is(err, errNoNotices) {
			pause = poolerPause
		}
		wait.Sleep(ctx, pause)
	}
}

// listen takes a connection out of the pool, and listens on it until that fails.
func (l *listener) listen(ctx context.Context) error {
	pooled, err := l.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx)
	defer l.tell(false, "")
	if _, err := conn.Exec(ctx, "LISTEN "+noticeChannel); err != nil {
		return err
	}
	own := rand.Text() // which has capitals, and so is no schema's name
	if _, err := l.pool.Exec(ctx, "NOTIFY "+noticeChannel+", '"+own+"'"); err != nil {
		return err
	}

	within, cancel := context.WithTimeout(ctx, ownNoticeTimeout)
	defer cancel()
	for {
		notice, err := conn.WaitForNotification(within)
		if within.Err() != nil || err == nil && notice == nil { // nil if the application has a handler of its own
			return errNoNotices
		} else if err != nil {
			return err
		}
		if notice.Payload == own {
			within = ctx
		}
		l.tell(within == ctx, schema(notice.Payload))
	}
}

// tell passes a notice to the outboxes of its schema, and tells all of them if notices have started or stopped coming.
func (l *listener) tell(noticesCome bool, of schema) {
	listeners.Lock()
	defer listeners.Unlock()
	for s := range l.subscribers {
		if s.schema == of || noticesCome != l.noticesCome {
			s.heard(noticesCome)
		}
	}
	l.noticesCome = noticesCome
}
