package birdtest

import (
	"bytes"
	"net/http"
	"slices"
	"time"
)

// resource is something that a workspace manages, such as a suppression. It is a
// setting and not history, so a memory limit does not forget it.
type resource struct {
	id, workspace string
	serial        int
	view          fields
	// createdAt can be in the future, as for the suppression that an email's bounce will cause. That email is then the cause.
	createdAt time.Time
	cause     *message
}

func (r *resource) exists(now time.Time) bool {
	return !now.Before(r.createdAt) && (r.cause == nil || !r.cause.Canceled)
}

// collection holds one kind of resource, oldest first. The server's lock guards it.
type collection[T interface{ base() *resource }] struct{ items []T }

func (r *resource) base() *resource { return r }

// register gives a resource its id and its place. It needs the lock.
func (s *Server) register(r *resource, idPrefix string) {
	s.serial++
	r.id, r.serial = newID(idPrefix), s.serial
	r.view = r.view.with(fields{"id": marshal(r.id), "created_at": marshal(r.createdAt)})
}

// with runs serve under the lock, on the item that the path names.
func (c *collection[T]) with(s *Server, serve func(*exchange, T) reply) func(*exchange) reply {
	return func(x *exchange) reply {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, item := range c.items {
			if r := item.base(); r.id == x.PathValue("id") && r.workspace == x.workspace && r.exists(s.now()) {
				return serve(x, item)
			}
		}
		return x.refusal(http.StatusNotFound, "No such item.")
	}
}

func (c *collection[T]) get(x *exchange, item T) reply {
	return x.filters().unless(jsonReply(http.StatusOK, item.base().view))
}

func (c *collection[T]) remove(_ *exchange, gone T) reply {
	c.items = slices.DeleteFunc(c.items, func(item T) bool { return item.base() == gone.base() })
	return reply{status: http.StatusNoContent}
}

// list serves the items, newest first. Each of the members is also a filter.
func (c *collection[T]) list(s *Server, members ...string) func(*exchange) reply {
	return func(x *exchange) reply {
		f, wanted := x.filters(), fields{}
		for _, name := range members {
			wanted.text(name, f.text(name))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		now := s.now()
		matches := func(item T) bool {
			r := item.base()
			differs := func(name string) bool { return wanted[name] != nil && !bytes.EqualFold(wanted[name], r.view[name]) }
			return r.workspace == x.workspace && r.exists(now) && !slices.ContainsFunc(members, differs)
		}
		serial := func(item T) int { return item.base().serial }
		return page(f, newestFirst(c.items, serial, matches, func(item T) fields { return item.base().view }))
	}
}

// readObject reads a request's body with read, and returns the refusal if it is invalid.
func (x *exchange) readObject(read func(object)) (refusal reply, ok bool) {
	body, ok := x.parseBody()
	if !ok {
		return x.refusal(http.StatusBadRequest, "The body is not JSON."), false
	}
	o := body.object()
	read(o)
	if o.close(); len(*body.found) > 0 {
		return x.invalid(*body.found), false
	}
	return reply{}, true
}
