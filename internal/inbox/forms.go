package inbox

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/oncebird/bird/internal/pasted"
)

// This file takes the page's buttons and forms.

func (h handler) press(w http.ResponseWriter, r *http.Request) {
	button, server := r.PostFormValue("button"), h.inbox.server
	server.Lock()
	defer server.Unlock()
	if !server.Press(button) {
		http.Error(w, "There is no such button.", http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent) // the page stays as it is, and its next refresh shows the change
}

// write has a person write in, and leads to their message.
func (h handler) write(w http.ResponseWriter, r *http.Request) {
	var id string
	m, err := incomingOf(r)
	if err == nil {
		id, err = h.receive(m)
	}
	if err != nil {
		http.Error(w, "Nothing was sent: "+err.Error()+".", http.StatusBadRequest)
		return
	}
	http.Redirect(w, r, "/?id="+url.QueryEscape(id), http.StatusSeeOther)
}

func (h handler) receive(m Incoming) (id string, err error) {
	h.inbox.server.Lock()
	defer h.inbox.server.Unlock()
	m.Workspace = h.inbox.workspace
	return h.inbox.server.Receive(m)
}

// longestText is the most that WhatsApp takes.
const longestText = 4096

func incomingOf(r *http.Request) (m Incoming, err error) {
	if err := r.ParseForm(); err != nil {
		return m, fmt.Errorf("the form cannot be read: %w", err)
	}
	form := r.PostForm
	m.Text, m.Answers, m.Kind = strings.ReplaceAll(form.Get("text"), "\r\n", "\n"), form.Get("answers"), Kind(form.Get("kind"))
	switch {
	case strings.TrimSpace(m.Text) == "":
		return m, errors.New("the text is empty")
	case utf8.RuneCountInString(m.Text) > longestText:
		return m, fmt.Errorf("the text is over %d characters", longestText)
	case m.Answers != "":
		return m, nil
	case m.Kind != KindSMS && m.Kind != KindWhatsApp:
		return m, errors.New("the channel has to be SMS or WhatsApp")
	}

	if m.From, err = international(form.Get("from")); err != nil {
		return m, fmt.Errorf("their number %w", err)
	}
	const longestShortCode = 6
	if digits := pasted.National(form.Get("to")); m.Kind == KindSMS && digits != "" && len(digits) <= longestShortCode {
		m.To = digits
	} else if m.To, err = international(form.Get("to")); err != nil {
		return m, fmt.Errorf("your number %w", err)
	}
	return m, nil
}

func international(typed string) (string, error) {
	number, err := pasted.Phone(typed)
	if err == nil && pasted.CheckInternational(number) != nil {
		err = errors.New("has no + and country code, as +12025550178 has")
	}
	return number, err
}
