package client

import (
	"bytes"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient takes whatever a payload may hold.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unmarshal reads the API's own types, faster than encoding/json does.
func unmarshal(text []byte, target any) error { return jsonv2.Unmarshal(text, target, lenient) }

// ignored lets unmarshal check a document and say what is wrong with it, which json.Valid does not.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// marshal writes the caller's values as json.Marshal does, without the escaping of <, > and &.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
