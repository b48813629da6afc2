package remotecmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/warrenmq/warren/server/text"
)

// payloadFormat says how to read what is published.
type payloadFormat string

const (
	formatAuto  payloadFormat = "auto"
	formatJSON  payloadFormat = "json"
	formatText  payloadFormat = "text"
	formatBytes payloadFormat = "bytes"
)

// meantAsJSON finds the start of an object, or of an array that no log line would begin with.
var meantAsJSON = regexp.MustCompile(`^\s*(\{|\[\s*([{\["]|$))`)

// parse turns input into a client.Message's payload.
func (f payloadFormat) parse(input []byte) (any, error) {
	if f == formatBytes {
		return input, nil
	}
	decoded := text.Decode(input)
	isText, trimmed := text.IsValid(decoded), bytes.TrimSpace(decoded)
	switch {
	case !isText && (f != formatAuto || meantAsJSON.Match(decoded)):
		return nil, notText(decoded)
	case f == formatText:
		return string(decoded), nil
	case f == formatJSON || meantAsJSON.Match(decoded):
		return json.RawMessage(trimmed), checkJSON(decoded)
	case isText && bytes.HasPrefix(trimmed, []byte("[")) && json.Valid(trimmed):
		return json.RawMessage(trimmed), nil
	case isText && utf8.Valid(input):
		return string(decoded), nil
	}
	// That includes UTF-16 other than JSON, whose mark may be the chance start of binary data.
	return input, nil
}

func notText(input []byte) error {
	cause := "it is not UTF-8 text, so save it as UTF-8"
	if at := bytes.IndexByte(input, 0); at >= 0 {
		cause = fmt.Sprintf("byte %d is a NUL, which text cannot hold. Remove it, or if the input is UTF-16 or UTF-32, save it as UTF-8", at+1)
	}
	return errors.New(cause + ". To send it as it is, use --format bytes")
}

func checkJSON(input []byte) error {
	if err := text.CheckJSON(input, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("it is %w. To send it as it is, use --format text", err)
	}
	return nil
}
