package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// JSONError says where and why a text is not JSON.
type JSONError struct {
	Line, Column int
	// Cause has no full stop.
	Cause string
	// Unfinished says that more text could make it whole.
	Unfinished bool
}

func (e *JSONError) Error() string {
	return fmt.Sprintf("not valid JSON at line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// CheckJSON returns a *JSONError unless the text is one JSON value.
func CheckJSON(text []byte, options ...jsontext.Options) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), options...)
	err := decoder.SkipValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return Explain(text, syntax)
	} else if err != nil {
		return &JSONError{Line: 1, Column: 1, Cause: "it is empty"}
	}
	if rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return Explain(text, &jsontext.SyntacticError{ByteOffset: int64(len(text) - len(rest)), Err: errors.New("more follows the JSON value")})
	}
	return nil
}

// Explain puts a decoder's error in terms of the mistakes that people make.
func Explain(text []byte, syntax *jsontext.SyntacticError) *JSONError {
	offset := min(int(syntax.ByteOffset), len(text))
	e := &JSONError{Cause: syntax.Err.Error()}
	e.Line, e.Column = Position(text, offset)
	rest := text[offset:]
	switch next, size := utf8.DecodeRune(rest); {
	case bytes.HasPrefix(text, []byte("\x1f\x8b")), bytes.HasPrefix(text, []byte("PK\x03\x04")):
		e.Cause = "it is compressed, so unpack it first"
	case next == 0, next == utf8.RuneError && size == 1:
		e.Cause = "it is not UTF-8 text, so save it as UTF-8"
	case errors.Is(syntax.Err, io.ErrUnexpectedEOF):
		e.Cause, e.Unfinished = "it ends too soon", true
	case errors.Is(syntax.Err, jsontext.ErrDuplicateName):
		e.Cause = fmt.Sprintf("the key %.100q appears twice in one object, so merge the two", syntax.JSONPointer.LastToken())
	case next == '/' || next == '#':
		e.Cause = "JSON has no comments, so remove this one"
	case next == ',' && bytes.IndexAny(bytes.TrimSpace(rest[1:]), "]}") == 0:
		e.Cause = "a comma comes before a closing bracket, so remove it"
	}
	return e
}
