package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warrenmq/warren/storage/engine"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/rules"
)

// Fields are those of a filter that a message must meet.
type Fields = rules.Filter

// Filter is a choice of messages as a user states it. Nil means not stated.
type Filter struct {
	Fields
	States      []model.State
	HandleTexts []string
}

// oneOf lists words for a sentence.
func oneOf[Word ~string](words []Word) string {
	text := string(words[0])
	for i, word := range words[1:] {
		if i == len(words)-2 {
			text += " or " + string(word)
		} else {
			text += ", " + string(word)
		}
	}
	return text
}

func checkAmong[Word ~string](field string, stated, allowed []Word) error {
	for _, word := range stated {
		if !slices.Contains(allowed, word) {
			return model.Invalid(field, "%s has %.40q, and may have only %s.", field, word, oneOf(allowed))
		}
	}
	return nil
}

// checkSought refuses an empty text, which is more often an unset variable than a wish for every message.
func checkSought(field string, text *string) error {
	if text != nil && *text == "" {
		return model.Invalid(field, "%s must not be empty, since every message would match.", field)
	}
	return model.CheckSize(field, len(model.Or(text, "")), model.MaxReasonBytes)
}

// checkProperty refuses an empty one for the same reason.
func checkProperty(field string, text *string) error {
	if text != nil && *text == "" {
		return model.Invalid(field, "%s must not be empty, since every message without one would match.", field)
	}
	return checkText(field, text)
}

func (f *Filter) check() error {
	if f.Header != nil && !strings.Contains(*f.Header, ":") {
		return model.Invalid("header", "header must be a name, a colon and a value, such as tenant:acme.")
	}
	for _, text := range f.HandleTexts {
		if _, ok := model.ParseHandle(text); !ok {
			return model.Invalid("handles", "handles has %.40q, which is not the handle of a listed message.", text)
		}
	}
	for _, id := range f.MessageIDs {
		if err := model.CheckKey("message_id", id); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkAmong("states", f.States, model.States), checkAmong("outcome", f.Outcomes, model.Outcomes), checkCount("handles", len(f.HandleTexts), 0),
		checkText("routing_key", f.RoutingKey),
		checkProperty("ordering_key", f.OrderingKey), checkProperty("type", f.Type), checkProperty("correlation_id", f.CorrelationID),
		checkSought("header", f.Header), checkSought("contains", f.Contains), checkSought("error_contains", f.ErrorContains),
	)
}

// selection applies a checked filter to some states of a queue.
func (f Filter) selection(queueID int64, states []model.State) engine.Selection {
	if f.HandleTexts != nil {
		f.Handles = []model.Handle{}
	}
	for _, text := range f.HandleTexts {
		if handle, _ := model.ParseHandle(text); handle.QueueID == queueID {
			f.Handles = append(f.Handles, handle)
		}
	}
	if f.NeedsDone() && slices.Contains(states, model.Done) {
		states = []model.State{model.Done}
	}
	return engine.Selection{QueueID: queueID, States: states, Filter: &f.Fields}
}
