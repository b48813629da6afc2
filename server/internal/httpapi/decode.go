package httpapi

import (
	"bytes"
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/oapi-codegen/nullable"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/text"
	"github.com/warrenmq/warren/storage/model"
)

// usersOwn are the fields that hold users' JSON, in which a name may be repeated.
var usersOwn = []string{"payload", "headers", "arguments"}

// decoding takes repeated names, which checkShape confines to users' JSON, and whole numbers such as 1e3.
// It reads a PATCH's fields itself, since their own method uses a decoder that lets unknown fields pass.
var decoding = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(json.JoinUnmarshalers(
	wholeNumber[int](), wholeNumber[int64](),
	patchField[int](), patchField[int64](), patchField[float64](), patchField[string](), patchField[bool](),
	patchField[api.Overflow](), patchField[api.RetryBackoffPatch](), patchField[api.RateLimitPatch](),
)))

func wholeNumber[N int | int64]() *json.Unmarshalers {
	return json.UnmarshalFunc(func(value []byte, number *N) error {
		exact, err := strconv.ParseInt(string(value), 10, 64)
		if near, _ := strconv.ParseFloat(string(value), 64); err != nil && near == math.Trunc(near) && math.Abs(near) <= 1<<53 && jsontext.Value(value).Kind() == '0' {
			exact, err = int64(near), nil
		}
		if *number = N(exact); string(value) == "null" {
			return nil
		}
		return err
	})
}

func patchField[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, field *nullable.Nullable[T]) error {
		var value *T
		if err := json.UnmarshalDecode(decoder, &value); err != nil {
			return err
		}
		if field.SetNull(); value != nil {
			field.Set(*value)
		}
		return nil
	})
}

// decode reads a JSON body into the request that target points to, or answers with the problem and returns false.
func (h *handler) decode(w http.ResponseWriter, r *http.Request, target any) bool {
	body, err := h.read(w, r, h.requestBytes)
	if err == nil {
		err = decodeJSON(body, target)
	}
	if err != nil {
		h.fail(w, r, err)
	}
	return err == nil
}

func decodeJSON(body []byte, target any) error {
	body = text.Decode(body)
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	switch target.(type) {
	case *api.RejectRequest, *api.TransactionRequest:
		body = mendReasons(body)
	}
	err := checkShape(body)
	if err == nil {
		err = json.Unmarshal(body, target, decoding)
	}
	return explain(body, err)
}

// checkShape refuses, outside users' own JSON, a field that is given twice and an array that is too long.
func checkShape(body []byte) error {
	const deepest, mostFields = 4, 32
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true))
	seen := map[jsontext.Pointer]bool{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || decoder.StackDepth() == 0 {
			return err
		}
		kind, length := decoder.StackIndex(decoder.StackDepth())
		switch {
		case decoder.StackDepth() > deepest, kind == '{' && length > 2*mostFields:
			return nil // no request is like that, so decoding will stop here and say why
		case kind == '[' && length > model.MaxBatch:
			field := fieldAt(decoder.StackPointer().Parent())
			return model.Invalid(field, "%s may hold at most %d items.", cmp.Or(field, "An array"), model.MaxBatch)
		case kind != '{' || length%2 == 0:
			continue
		}
		isUsers, pointer := slices.Contains(usersOwn, token.String()), decoder.StackPointer()
		if seen[pointer] {
			return model.Invalid(fieldAt(pointer), "%s is given twice.", fieldAt(pointer))
		}
		if seen[pointer] = true; isUsers {
			if err := decoder.SkipValue(); err != nil {
				return err
			}
		}
	}
}
