package console

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/model"
)

// onPause pauses or resumes a group, or the whole outbox.
func (c *console) onPause(ctx context.Context, fields url.Values) (*confirmation, error) {
	name, asked := model.Everything, &confirmation{Fields: url.Values{"all": {"yes"}}}
	if !fields.Has("all") {
		g, err := c.group(ctx, fields.Get("group"))
		if err != nil {
			return nil, err
		}
		name, asked.Fields = g.Name, url.Values{"group": {g.Name}}
	}
	asked.Back, asked.Then = link("group", name), link("group", name)
	if fields.Get("do") == "resume" {
		return asked, c.askToResume(ctx, asked, name)
	}

	asked.Risk = sendsNothing("What is in doubt goes on, and messages still expire.")
	if name == model.Everything {
		asked.Question, asked.Button, asked.Danger = "Pause the whole outbox?", "Pause everything", true
		asked.Effect = "All that has not been tried is held until you resume, and so is all that is added later. That includes password resets and codes."
		asked.do = func(ctx context.Context, _ []candidate) (result, error) { return result{}, c.box.PauseAll(ctx) }
	} else {
		asked.Question, asked.Button = "Pause "+groupInWords(name)+"?", "Pause"
		asked.Effect = "What has not been tried is held until you resume the group, and so is what is added to it later."
		asked.do = func(ctx context.Context, _ []candidate) (result, error) { return result{}, c.box.Pause(ctx, name) }
	}
	return asked, nil
}

// askToResume counts the pauses that would end, so that it ends none which a colleague sets later.
func (c *console) askToResume(ctx context.Context, asked *confirmation, name string) error {
	pauses, err := hidden.Of(c.box).Pauses(ctx, c.box, name)
	var others []string
	for _, p := range pauses {
		asked.candidates = append(asked.candidates, candidate{mark: markOf(p.Name, strconv.FormatInt(p.ID, 10))})
		if p.Name != name {
			others = append(others, p.Name)
		}
	}
	asked.isWhole, asked.ifNone = true, refusal{http.StatusConflict, "there is no such pause to end"}
	asked.Button, asked.Risk = "Resume", sendsNothing("What the pause has held never went.")
	if name == model.Everything {
		asked.Question = "Resume the whole outbox?"
		asked.Effect = "The workers go on with all that is pending. Groups that have a pause of their own stay paused."
		asked.do = func(ctx context.Context, _ []candidate) (result, error) { return result{}, c.box.ResumeAll(ctx) }
		return err
	}
	asked.Question, asked.Effect = "Resume "+groupInWords(name)+"?", "The workers go on with what is pending in it."
	if len(others) > 0 {
		asked.Effect += " This also ends the pause of " + display.SomeOf(others) + "."
	}
	asked.do = func(ctx context.Context, _ []candidate) (result, error) { return result{}, c.box.Resume(ctx, name) }
	return err
}

func groupInWords(name string) string {
	if model.IsPrefix(name) {
		return "all groups under " + name
	}
	return name
}
