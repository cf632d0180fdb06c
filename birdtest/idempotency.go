package birdtest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	keyLifetime = 3 * time.Hour
	lockTime    = 30 * time.Second
	maxKey      = 255
)

// keyRecord is what the server knows of one idempotency key.
type keyRecord struct {
	expires     time.Time
	holder      *exchange
	lockedUntil time.Time
	// running is set while the endpoint itself runs.
	running bool

	request [sha256.Size]byte
	// result is empty until the key is completed. On the strong reading it is
	// kept even if it was not stored, and then comes back without the replay header.
	result reply
	stored bool
}

// executeOnce is execute under the request's key.
func (s *Server) executeOnce(x *exchange) reply {
	if utf8.RuneCountInString(x.key) > maxKey {
		return x.invalid(problems{{"Idempotency-Key", "is over 255 characters"}})
	}
	request := fingerprint(x)
	record, answer := s.lock(x, request)
	if record == nil {
		return answer
	}

	mine := true
	answer = s.execute(x, func() (reply, bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.config.weak && record.holder != x { // the lock lapsed, and a retry took over
			mine = false
			return record.answer(x, request), true
		}
		record.running = true
		return reply{}, false
	})
	if mine {
		s.unlock(x, record, request, answer)
	}
	return answer
}

// lock returns the key's record with x as its holder, or else x's answer.
func (s *Server) lock(x *exchange, request [sha256.Size]byte) (*keyRecord, reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, now := scoped{x.workspace, x.key}, s.now()
	record := s.keys[name]
	if record == nil || !now.Before(record.expires) {
		record = &keyRecord{expires: now.Add(keyLifetime)}
		s.keys[name] = record
		s.memory.add(len(x.key), func() {
			if s.keys[name] == record {
				delete(s.keys, name)
			}
		})
	}
	if record.result.status != 0 || now.Before(record.lockedUntil) || record.running && !s.config.weak {
		return nil, record.answer(x, request)
	}
	record.holder, record.lockedUntil = x, now.Add(lockTime)
	return record, reply{}
}

// answer is for a request that may not run.
func (k *keyRecord) answer(x *exchange, request [sha256.Size]byte) reply {
	switch {
	case k.result.status == 0:
		return x.failure(errInProgress, "An earlier request with this key is still running.").reply()
	case k.request != request:
		return x.failure(errKeyReuse, "This key was completed with a different request.").reply()
	}
	result := k.result
	result.replayed, x.isRecalled = k.stored, true
	return result
}

func (s *Server) unlock(x *exchange, record *keyRecord, request [sha256.Size]byte, result reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record.holder == x {
		record.holder, record.lockedUntil, record.running = nil, time.Time{}, false
	}
	failedAfter := x.fault.kind == faultStatus && x.fault.status >= http.StatusInternalServerError
	forgotten := x.fault.forgetful || result.status >= http.StatusInternalServerError || failedAfter && (s.config.weak || !x.record.Executed)
	if !forgotten && record.result.status == 0 {
		record.request, record.result, record.stored = request, result, !failedAfter
		s.memory.add(len(result.body), func() {})
	}
}

// fingerprint is equal for what Bird counts as the same request.
func fingerprint(x *exchange) [sha256.Size]byte {
	body := fmt.Sprintf("%x", sha256.Sum256(x.body))
	if parts, ok := multipartParts(x); ok {
		body = strings.Join(parts, "\n")
	}
	return sha256.Sum256(fmt.Appendf(nil, "%s %q %q %s", x.Method, x.URL.Path, x.URL.RawQuery, body))
}

// multipartParts describes a multipart body regardless of boundary and order.
func multipartParts(x *exchange) (parts []string, ok bool) {
	mediaType, params, err := mime.ParseMediaType(x.Header.Get("Content-Type"))
	if err != nil || !strings.HasPrefix(mediaType, "multipart/") {
		return nil, false
	}
	form := multipart.NewReader(bytes.NewReader(x.body), params["boundary"])
	for {
		part, err := form.NextPart()
		if err != nil {
			slices.Sort(parts)
			return parts, errors.Is(err, io.EOF) && len(parts) > 0
		}
		content := sha256.New()
		if _, err := io.Copy(content, part); err != nil {
			return nil, false
		}
		parts = append(parts, fmt.Sprintf("%q %q %x", part.FormName(), part.FileName(), content.Sum(nil)))
	}
}
