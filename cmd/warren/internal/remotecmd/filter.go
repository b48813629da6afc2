package remotecmd

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

var (
	allStates = []api.MessageState{
		api.MessageStateReady, api.MessageStateBlocked, api.MessageStateUnacked, api.MessageStateDelayed, api.MessageStateDead, api.MessageStateDone,
	}
	outcomes = []api.Outcome{
		api.OutcomeAcked, api.OutcomeRejected, api.OutcomeExpired, api.OutcomeMaxlen,
		api.OutcomeDeliveryLimit, api.OutcomeDeleted, api.OutcomePurged, api.OutcomeMoved,
	}
)

const filterHelp = `A message must meet every filter. A time is written as 2027-01-31T14:00:00+02:00,
or as how long ago it was, such as 90m or 2d.`

// addFilterFlags gives a command the flags that choose messages. The states are those that it can work on.
func addFilterFlags(set *pflag.FlagSet, f *api.MessageFilter, usualStates string, states ...api.MessageState) {
	set.Func("state", "only those in this `state`, which may be repeated: "+joined(states)+" (default: "+usualStates+")", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			state, err := oneOf(states)(name)
			if err != nil {
				return err
			}
			if !slices.Contains(f.States, state) {
				f.States = append(f.States, state)
			}
		}
		return nil
	})
	set.Func("handle", "only the message with this `handle`; repeat it for more", appendTo(&f.Handles))
	set.Func("message-id", "only those with this `id`", once(&f.MessageID, sought))
	set.Func("ordering-key", "only those with this ordering `key`", once(&f.OrderingKey, sought))
	set.Func("routing-key", "only those with this routing `key`", once(&f.RoutingKey, sought))
	set.Func("type", "only those whose type is this `name`", once(&f.Type, sought))
	set.Func("correlation-id", "only those with this correlation `id`", once(&f.CorrelationID, sought))
	set.FuncP("header", "H", "only those with this header, as `NAME=VALUE`", once(&f.Header, soughtHeader))
	set.Func("contains", "only those whose payload holds this `text`", once(&f.Contains, sought))
	set.Func("error-contains", "only those whose last error holds this `text`", once(&f.ErrorContains, sought))

	now := time.Now()
	past := func(text string) (time.Time, error) { return flags.ParseTimeOrAgo(text, now) }
	set.Func("published-after", "only those published after this `time`", once(&f.PublishedAfter, past))
	set.Func("published-before", "only those published before this `time`", once(&f.PublishedBefore, past))
	if slices.Contains(states, api.MessageStateDone) {
		set.Func("outcome", "only done ones that left in this `way`: "+joined(outcomes), once(&f.Outcome, oneOf(outcomes)))
		set.Func("finished-after", "only done ones that left after this `time`", once(&f.FinishedAfter, past))
		set.Func("finished-before", "only done ones that left before this `time`", once(&f.FinishedBefore, past))
	}
}

func isUnfiltered(f api.MessageFilter) bool { return reflect.ValueOf(f).IsZero() }

// once refuses a second value, since dropping the first would choose messages that were not meant.
func once[T any](target **T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		if *target != nil {
			return errors.New("it can be given only once")
		}
		value, err := parse(text)
		*target = &value
		return err
	}
}

func appendTo(list *[]string) func(string) error {
	return func(text string) error {
		text, err := sought(text)
		*list = append(*list, text)
		return err
	}
}

// sought refuses an empty text, which is most often a shell variable that was not set.
func sought(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("a filter needs a value")
	case !utf8.ValidString(text):
		return "", errors.New("it is not valid UTF-8")
	}
	return text, nil
}

// soughtHeader takes NAME=VALUE, as publish does, and also the API's NAME:VALUE.
func soughtHeader(text string) (string, error) {
	at := strings.IndexAny(text, "=:")
	if at < 1 || at == len(text)-1 {
		return "", errors.New("write NAME=VALUE, with neither of them empty")
	}
	return sought(text[:at] + ":" + text[at+1:])
}

func oneOf[T ~string](choices []T) func(string) (T, error) {
	return func(text string) (choice T, err error) {
		err = flags.Choice(&choice, choices...).Set(text)
		return choice, err
	}
}

func joined[T ~string](words []T) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
