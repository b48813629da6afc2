// Package text reads what users have saved as text, and says where and why it is wrong.
package text

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reader reads text as editors and PowerShell save it. It drops a byte-order mark, and turns UTF-16 that has one into UTF-8.
// Other bytes pass unchanged, valid or not.
func Reader(saved io.Reader) io.Reader {
	return transform.NewReader(saved, unicode.BOMOverride(transform.Nop))
}

// Decode is Reader for bytes. What is broken stays invalid, so that no name or payload changes in silence.
func Decode(saved []byte) []byte {
	if len(saved) == 0 || saved[0] < utf8.RuneSelf {
		return saved // it has no mark, and may be too large to copy
	}
	text, _ := io.ReadAll(Reader(bytes.NewReader(saved))) // from memory, so it cannot fail
	if !utf8.Valid(saved) {
		text = bytes.ReplaceAll(text, []byte("\uFFFD"), []byte{0xFF})
	}
	return text
}

// IsValid is false of a NUL too, which is what UTF-32, UTF-16 without its mark and most binary data look like.
func IsValid(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

// Position counts lines and characters from 1, as editors do.
func Position(text []byte, offset int) (line, column int) {
	before := text[:min(offset, len(text))]
	breaks := bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
	return breaks + 1, utf8.RuneCount(before[bytes.LastIndexAny(before, "\r\n")+1:]) + 1
}
