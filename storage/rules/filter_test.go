package rules

import (
	"testing"

	"github.com/warrenmq/warren/storage/model"
)

func TestHeadersMatchByTheirText(t *testing.T) {
	m := &model.Message{Headers: []byte(`{"a:b": "c:d", "n": 7, "ok": true, "name": "M\u00fcller", "deep": {"n": 8}, "empty": ""}`)}
	for header, matches := range map[string]bool{
		"a:b:c:d": true, "n:7": true, "ok:true": true, "name:Müller": true, "empty:": true,
		"a:b": false, "n:8": false, "N:7": false, "n:": false, "missing:": false,
	} {
		want(t, header, (&Filter{Header: &header}).MatchesContent(m), matches)
	}
	want(t, "no headers", (&Filter{Header: new("n:7")}).MatchesContent(&model.Message{}), false)
}

func TestTextIsFoundHoweverItWasEscaped(t *testing.T) {
	m := &model.Message{Form: model.JSON, Body: []byte(`{"name":"M\u00fcller","url":"a\/b","says":"\"hi\"","order":4711}`)}
	for text, matches := range map[string]bool{"Müller": true, "a/b": true, `"hi"`: true, `"order":4711`: true, "müller": false, "4712": false} {
		want(t, text, (&Filter{Contains: &text}).MatchesContent(m), matches)
	}
}
