package httpapi

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

var reasonPlace = regexp.MustCompile(`^(/reject/\d+)?/reason$`)

// mendReasons puts U+FFFD for whatever is not Unicode in the reason of a reject, such as half an emoji from a string
// that was cut. Refusing it would leave the failure unrecorded. The rest of the body stays as it is, to be checked strictly.
func mendReasons(body []byte) []byte {
	const deepest = 3 // that of a transaction's reject
	var (
		mended []byte
		copied int
	)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if kind := decoder.PeekKind(); kind == '}' || kind == ']' || (kind == '{' || kind == '[') && decoder.StackDepth() < deepest {
			if _, err := decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		if value.Kind() != '"' || value.IsValid() || !reasonPlace.MatchString(string(decoder.StackPointer())) {
			continue
		}
		end := int(decoder.InputOffset())
		text, _ := jsontext.AppendUnquote(nil, value) // it reports what it has replaced
		mended, _ = jsontext.AppendQuote(append(mended, body[copied:end-len(value)]...), text)
		copied = end
	}
	if copied == 0 {
		return body
	}
	return append(mended, body[copied:]...)
}
