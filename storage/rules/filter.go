package rules

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/storage/model"
)

// Filter selects the messages that meet all of its fields. Nil means not stated, so an empty list matches nothing.
type Filter struct {
	Handles                                      []model.Handle
	MessageIDs                                   []string
	OrderingKey, RoutingKey, Type, CorrelationID *string
	// Header is a name, a colon and a value.
	Header, Contains, ErrorContains *string
	PublishedAfter, PublishedBefore *time.Time
	// Only a done message meets these.
	Outcomes                      []model.Outcome
	FinishedAfter, FinishedBefore *time.Time
}

// NeedsDone tells whether only a done message can meet the filter.
func (f *Filter) NeedsDone() bool {
	return f.Outcomes != nil || f.FinishedAfter != nil || f.FinishedBefore != nil
}

// MayMatch applies all the fields that need neither the headers nor the payload.
func (f *Filter) MayMatch(m *model.Peeked) bool {
	var properties model.Properties
	if f.Type != nil || f.CorrelationID != nil {
		properties = m.PropertySet()
	}
	return among(f.Handles, m.Handle) && among(f.MessageIDs, m.ID) && is(f.OrderingKey, m.OrderingKey) && is(f.RoutingKey, m.RoutingKey) &&
		is(f.Type, model.Or(properties.Type, "")) && is(f.CorrelationID, model.Or(properties.CorrelationID, "")) &&
		(f.ErrorContains == nil || strings.Contains(model.Or(m.LastError, ""), *f.ErrorContains)) &&
		between(f.PublishedAfter, m.PublishedAt, f.PublishedBefore) &&
		(!f.NeedsDone() || m.State == model.Done && among(f.Outcomes, m.Outcome) && between(f.FinishedAfter, m.Until, f.FinishedBefore))
}

// NeedsWhole tells whether MatchesContent would look at a part of the message that is stored apart.
func (f *Filter) NeedsWhole(m *model.Message) bool {
	return f.Contains != nil && m.BodyID != 0 || f.Header != nil && m.HeadersID != 0
}

// MatchesContent applies the other fields.
func (f *Filter) MatchesContent(m *model.Message) bool {
	return (f.Header == nil || hasHeader(m.Headers, *f.Header)) && (f.Contains == nil || contains(m, *f.Contains))
}

func among[T comparable](list []T, value T) bool { return list == nil || slices.Contains(list, value) }

func is(wanted *string, value string) bool { return wanted == nil || *wanted == value }

func between(after *time.Time, at time.Time, before *time.Time) bool {
	return (after == nil || at.After(*after)) && (before == nil || at.Before(*before))
}

func tokensOf(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
}

// hasHeader compares each whole header with what is wanted, since a name may hold a colon too.
func hasHeader(headers []byte, wanted string) bool {
	decoder := tokensOf(headers)
	for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		name, _ := decoder.ReadToken() // a failure shows in the value
		rest, named := strings.CutPrefix(wanted, name.String()+":")
		var value []byte
		if value, err = decoder.ReadValue(); err != nil || !named {
			continue
		}
		if text, notString := jsontext.AppendUnquote(nil, value); notString == nil {
			value = text
		}
		if string(value) == rest {
			return true
		}
	}
	return false
}

// contains also looks into the strings of a JSON payload, where its publisher may have escaped the text.
func contains(m *model.Message, text string) bool {
	if found := bytes.Contains(m.Body, []byte(text)); found || m.Form != model.JSON || bytes.IndexByte(m.Body, '\\') < 0 {
		return found
	}
	for decoder := tokensOf(m.Body); ; {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '"' && strings.Contains(token.String(), text) {
			return err == nil
		}
	}
}
