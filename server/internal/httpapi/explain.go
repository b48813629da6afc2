package httpapi

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/internal/broker"
	"github.com/warrenmq/warren/server/text"
	"github.com/warrenmq/warren/storage/model"
)

// explain turns a decoder's error into one that names the field or the place.
func explain(body []byte, err error) error {
	if _, coded := errors.AsType[*model.Error](err); err == nil || coded {
		return err
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explainSyntax(body, syntax)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return model.Invalid("", "The body is not valid JSON: %s.", err)
	}
	field := fieldAt(semantic.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return model.Invalid(field, "The field %q is unknown. %s", field, hintAtField(semantic.JSONPointer.LastToken(), semantic.GoType))
	case field == "":
		return model.Invalid("", "The body must be a JSON object.")
	}
	return model.Invalid(field, "%s must be %s.", field, describe(semantic.GoType))
}

func explainSyntax(body []byte, syntax *jsontext.SyntacticError) error {
	field := fieldAt(syntax.JSONPointer)
	if strings.HasSuffix(field, "payload") && strings.Count(string(syntax.JSONPointer), "/") > 2*model.MaxPayloadDepth {
		return model.Invalid(field, "%s", broker.ErrTooDeep.Detail) // the decoder gives up at a depth of its own
	}
	return model.Invalid(field, "The body is %s.", text.Explain(body, syntax))
}

// fieldAt writes "/messages/3/priority" as "messages[3].priority". It stops where users' own JSON begins.
func fieldAt(pointer jsontext.Pointer) string {
	var field strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil && field.Len() > 0 {
			field.WriteString("[" + token + "]")
			continue
		}
		field.WriteString("." + token)
		if slices.Contains(usersOwn, token) {
			break
		}
	}
	return clip(strings.TrimPrefix(field.String(), "."))
}

// clip shortens users' text for an error message.
func clip(text string) string {
	const most = 100
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

const timeForm = "an RFC 3339 time with an offset from UTC, such as 2027-01-31T12:00:00Z or 2027-01-31T14:00:00+02:00"

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t.String() == "time.Time":
		return timeForm
	case kind == reflect.Pointer:
		return describe(t.Elem())
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Int, kind == reflect.Int64:
		return "a whole number that fits in 64 bits, with no quotes"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "a string of standard base64, with its padding and no line breaks"
	case kind == reflect.Slice:
		return "an array"
	}
	return "an object"
}
