package definitions

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/warrenmq/warren/storage/model"
)

var encodings = []encoding.Encoding{
	unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

func encode(t testing.TB, e encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := strings.ReplaceAll(sample(t, "definitions-4.2-vhost.json"), "audit", "prüfung-🐇")
	want := mustRead(t, clean, Options{})
	if _, found := want.vhosts["shop"].queues["prüfung-🐇.log"]; !found {
		t.Fatal("the clean file lacks its queue")
	}
	for _, e := range encodings {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			saved := encode(t, e, strings.ReplaceAll("\n"+clean, "\n", lineEnd))
			if !reflect.DeepEqual(mustRead(t, saved, Options{}), want) {
				t.Errorf("%v with %q reads differently", e, lineEnd)
			}
		}
	}
}

func TestBrokenTextIsExplained(t *testing.T) {
	for content, want := range map[string]string{
		"\uFEFF\r\n":                      "it is empty.",
		"{\"queues\":[],\n\"queues\":[]}": `The file is not valid JSON at line 2, column 1: the key "queues" appears twice`,
		"{\x00}\x00":                      "save it as UTF-8",
	} {
		wantLines(t, []string{refusal(t, content, Options{}, model.InvalidRequest).Detail}, want)
	}
}
