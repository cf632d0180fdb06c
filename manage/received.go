package manage

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/bridge"
	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/option"
)

// ErrNotInAThread means that [EmailThreadMessagesService.Find] has found no thread with the message.
var ErrNotInAThread = errors.New("no thread has the message; it may not be filed yet, or may not have come to a mailbox")

// threadsPerFolder bounds the reads of Find.
const threadsPerFolder = 25

// Find returns a received message, with the ThreadID that Body, Attachments and Reply need. It is
// for the event email.received, which names the message and its sender, and no thread.
//
// Bird has no look-up by that id alone. So Find asks each of the first 25 threads that Bird lists
// for the sender, in the inbox and then in each other folder. If none has the message, its error
// matches [ErrNotInAThread].
func (s *EmailThreadMessagesService) Find(ctx context.Context, inboundMessageID, from string, opts ...option.RequestOption) (*EmailThreadMessage, error) {
	fail := func(cause error) error {
		return bridge.Open(s.client).Fail(newRequest(http.MethodGet, "/v1/email/threads"), cause)
	}
	if pasted.Trim(inboundMessageID) == "" || pasted.Trim(from) == "" {
		return nil, fail(errors.New("finding a message takes both its id and its sender"))
	}
	threads := EmailThreadsService{client: s.client}
	for _, folder := range []EmailThreadFolder{
		EmailThreadFolderInbox, EmailThreadFolderSpam, EmailThreadFolderArchive, EmailThreadFolderBlocked, EmailThreadFolderTrash, EmailThreadFolderSent,
	} {
		asked := 0
		for thread, err := range threads.List(ctx, EmailThreadListParams{Participant: from, Folder: folder, Limit: threadsPerFolder}, opts...) {
			if err != nil {
				return nil, err
			}
			if message, err := s.Get(ctx, thread.ID, inboundMessageID, opts...); !isNotFound(err) {
				return message, err
			}
			if asked++; asked == threadsPerFolder {
				break
			}
		}
	}
	return nil, fail(fmt.Errorf("%.80q: %w", inboundMessageID, ErrNotInAThread))
}

func isNotFound(err error) bool {
	var answer *bird.APIError
	return errors.As(err, &answer) && answer.StatusCode == http.StatusNotFound
}
