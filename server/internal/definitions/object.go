package definitions

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/text"
	"github.com/warrenmq/warren/storage/model"
)

// document is a file of valid JSON, and the first fault that reading it has found.
type document struct {
	text  []byte
	fault error
	// declare says that it is the arguments of an AMQP declare. They have no lines, and no template has quoted their numbers.
	declare bool
}

// object is a JSON object in a document. Reading a member removes it, so that what is left at the end
// is what nobody understood. A member that is null counts as absent. One of the wrong kind reads as
// absent too, and becomes the document's fault.
type object struct {
	document *document
	pointer  jsontext.Pointer
	members  map[string]jsontext.Value
	// understood, unless it is nil, collects the values that have been read.
	understood map[string]any
}

func (d *document) object(pointer jsontext.Pointer, value jsontext.Value) object {
	o := object{document: d, pointer: pointer}
	if value != nil && !isEmpty(value) && json.Unmarshal(value, &o.members) != nil {
		d.fail(pointer, "must be an object, not "+kindOf(value))
	}
	return o
}

// isEmpty accepts [] and {} for each other, since Erlang writes both as its empty list.
func isEmpty(value jsontext.Value) bool {
	return (value.Kind() == '[' || value.Kind() == '{') && len(bytes.TrimSpace(value[1:len(value)-1])) == 0
}

func kindOf(value jsontext.Value) string {
	switch value.Kind() {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case '0':
		return "a number"
	}
	return string(value)
}

func (d *document) fail(pointer jsontext.Pointer, problem string) {
	if d.fault != nil {
		return
	}
	var field string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field += "[" + token + "]"
		} else {
			field += "." + token
		}
	}
	field = strings.TrimPrefix(field, ".")
	subject := field
	if field == "" {
		subject = "the file"
	}
	if d.declare {
		d.fault = model.Invalid(field, "The argument %s %s.", subject, problem)
		return
	}
	d.fault = model.Invalid(field, "At line %d, %s %s.", d.lineOf(pointer), subject, problem)
}

// lineOf finds the line of a value, or of its object if the value is missing.
func (d *document) lineOf(pointer jsontext.Pointer) int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.text))
	var deepest jsontext.Pointer
	var offset int64
	for deepest != pointer {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
		if at := decoder.StackPointer(); len(at) > len(deepest) && at.Contains(pointer) {
			deepest, offset = at, decoder.InputOffset()
		}
	}
	line, _ := text.Position(d.text, int(offset))
	return line
}

func (o object) fail(key, format string, args ...any) {
	o.document.fail(o.pointer.AppendToken(key), fmt.Sprintf(format, args...))
}

func (o object) take(key string) jsontext.Value {
	value := o.members[key]
	delete(o.members, key)
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

// understand returns a value that has been read, and notes it.
func understand[T any](o object, key string, value T) *T {
	if o.understood != nil {
		o.understood[key] = value
	}
	return &value
}

// drop forgets members that say nothing about how a broker behaves.
func (o object) drop(keys ...string) {
	for _, key := range keys {
		delete(o.members, key)
	}
}

func (o object) unread() []string { return slices.Sorted(maps.Keys(o.members)) }

func (o object) object(key string) object {
	return o.document.object(o.pointer.AppendToken(key), o.take(key))
}

// entries yields the objects of an array, until the document has a fault.
func (o object) entries(key string) iter.Seq[object] {
	var values []jsontext.Value
	if value := o.take(key); value != nil && !isEmpty(value) && json.Unmarshal(value, &values) != nil {
		o.fail(key, "must be an array, not %s", kindOf(value))
	}
	return func(yield func(object) bool) {
		for i, value := range values {
			entry := o.document.object(o.pointer.AppendToken(key).AppendToken(strconv.Itoa(i)), value)
			if o.document.fault != nil || !yield(entry) {
				return
			}
		}
	}
}

func (o object) optionalText(key string) *string {
	value := o.take(key)
	if value == nil {
		return nil
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		// Only the kind, since the value may be a password.
		o.fail(key, "must be a string, not %s", kindOf(value))
		return nil
	}
	return understand(o, key, text)
}

func (o object) text(key string) string { return model.Or(o.optionalText(key), "") }

func (o object) requiredText(key string) string {
	text := o.optionalText(key)
	if text == nil {
		o.fail(key, "is missing")
	}
	return model.Or(text, "")
}

// choice reads a string that must be one of those allowed.
func (o object) choice(key string, allowed ...string) *string {
	text := o.optionalText(key)
	if text != nil && !slices.Contains(allowed, *text) {
		o.fail(key, "must be one of %s, not %.60q", strings.Join(allowed, ", "), *text)
		return nil
	}
	return text
}

// words reads an array of strings, or one string that separates them with commas.
func (o object) words(key string) []string {
	value := o.take(key)
	var joined string
	var words []string
	if value != nil && !isEmpty(value) && json.Unmarshal(value, &joined) != nil && json.Unmarshal(value, &words) != nil {
		o.fail(key, "must be an array of strings, or one string with commas")
	}
	for word := range strings.SplitSeq(joined, ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// scalar returns a number or a boolean without the quotes that templates put around it.
func (o object) scalar(key string) (text string, stated bool) {
	value := o.take(key)
	if o.document.declare && value.Kind() == '"' {
		o.fail(key, "must not be a string")
	}
	return strings.TrimSpace(strings.Trim(string(value), `"`)), value != nil
}

func (o object) flag(key string, otherwise bool) bool {
	return model.Or(o.optionalFlag(key), otherwise)
}

func (o object) optionalFlag(key string) *bool {
	text, stated := o.scalar(key)
	if !stated {
		return nil
	}
	flag, err := strconv.ParseBool(text)
	if err != nil {
		o.fail(key, "must be true or false, not %.60q", text)
	}
	return understand(o, key, flag)
}

func (o object) integer(key string, low, high int64) *int64 {
	quoted := o.members[key].Kind() == '"'
	text, stated := o.scalar(key)
	if !stated {
		return nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	// 60000.0 and 6e4 are whole, but in quotes "60.000" may mean sixty thousand.
	if float, floatErr := strconv.ParseFloat(text, 64); err != nil && floatErr == nil && !quoted &&
		float == math.Trunc(float) && math.Abs(float) < 1<<53 {
		number, err = int64(float), nil
	}
	switch {
	case err != nil:
		o.fail(key, "must be a whole number, not %.60q", text)
	case number < low:
		o.fail(key, "must be at least %d, not %d", low, number)
	case number > high:
		o.fail(key, "must be at most %d, not %d", high, number)
	default:
		return understand(o, key, number)
	}
	return nil
}

// whole reads an integer whose range the caller checks.
func (o object) whole(key string) *int64 { return o.integer(key, math.MinInt64, math.MaxInt64) }

func (o object) factor(key string) *float64 {
	text, stated := o.scalar(key)
	if !stated {
		return nil
	}
	var number float64
	if json.Unmarshal([]byte(text), &number) != nil {
		o.fail(key, "must be a number such as 2 or 1.5, not %.60q", text)
	}
	return understand(o, key, number)
}
