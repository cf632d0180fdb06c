package webhook

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// Handler returns an endpoint that calls handle for each verified event, of an unknown
// type too. It answers a test event itself, so that made-up data never reaches your
// records. Bird is reported to wait 15 seconds for the answer.
//
// It answers 204 if handle returns nil, and otherwise 500, so that Bird sends the
// event again; the error's text stays private. Without calling handle it answers
// 401 to a bad signature, 413 past [MaxBody], 400 to a body that is not an event,
// and 405 to anything but a POST.
func (v *Verifier) Handler(handle func(context.Context, *Event) error) http.Handler {
	return v.HandlerWithTestEvents(func(ctx context.Context, event *Event) error {
		if event.Test {
			return nil
		}
		return handle(ctx, event)
	})
}

// HandlerWithTestEvents is [Verifier.Handler] for a function that wants test events too.
// They have [Event.Test] set.
func (v *Verifier) HandlerWithTestEvents(handle func(context.Context, *Event) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "webhook: use POST", http.StatusMethodNotAllowed)
			return
		}
		event, err := v.read(w, r)
		switch {
		case errors.Is(err, ErrTooLarge):
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		case errors.Is(err, ErrUnverified):
			http.Error(w, err.Error(), http.StatusUnauthorized)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		case handle(r.Context(), event) != nil:
			http.Error(w, "webhook: the event was not handled", http.StatusInternalServerError)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	})
}

func (v *Verifier) read(w http.ResponseWriter, r *http.Request) (*Event, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		return nil, ErrTooLarge
	}
	if err != nil {
		return nil, err
	}
	return v.Verify(body, r.Header)
}
