package text

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestJSONIsReadAsItWasSavedOrElseRefused(t *testing.T) {
	const want = `{"prüfung":"🐇"}`
	for e, readable := range map[encoding.Encoding]bool{
		unicode.UTF8: true, unicode.UTF8BOM: true,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM): true, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM): false,
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM): true, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM): false,
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM): false, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM): false,
		utf32.UTF32(utf32.BigEndian, utf32.UseBOM): false, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM): false,
	} {
		saved, _ := e.NewEncoder().Bytes([]byte(want))
		got := Decode(saved)
		if err := CheckJSON(got); readable && (err != nil || string(got) != want) {
			t.Errorf("%v: got %q and %v", e, got, err)
		} else if !readable && (IsValid(got) || err == nil || !strings.Contains(err.Error(), "save it as UTF-8")) {
			t.Errorf("%v: got %v, want to be told to save it as UTF-8", e, err)
		}
	}
}

func TestMistakesInJSONAreNamed(t *testing.T) {
	for _, c := range [][2]string{
		{" ", "it is empty"},
		{"\x1f\x8b\x08\x00", "it is compressed"},
		{"{\n \"queues\": [", "line 2, column 13: it ends too soon"},
		{"{\"a\":1,\r\"a\":2}", `line 2, column 1: the key "a" appears twice`},
		{"[\n{\"name\":\"ä\"},]", "line 2, column 13: a comma comes before"},
		{"{\"a\":1,\n}", "line 1, column 7: a comma comes before"},
		{"{\r\n// jobs\r\n}", "line 2, column 1: JSON has no comments"},
		{"{\"a\":1 /* one */}", "line 1, column 8: JSON has no comments"},
		{"{} # done", "line 1, column 4: JSON has no comments"},
		{"{\"name\":\"\xe4\"}", "line 1, column 10: it is not UTF-8"},
		{"\xff\xfe\"\x00\x00\xd8\"\x00", "line 1, column 2: it is not UTF-8"},
		{"{}\n{}", "line 2, column 1: more follows"},
		{"<html>", "line 1, column 1: invalid character '<'"},
	} {
		if err := CheckJSON(Decode([]byte(c[0]))); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q: got %v, want %q", c[0], err, c[1])
		}
	}
}
