package routing

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// SplitHeaders checks a message's headers, and takes from them the routing keys in CC and BCC.
// It ignores entries that are not strings, and of repeated headers it reads the last.
//
// kept is the object without BCC, its other members byte for byte; with no BCC it is headers
// itself. With neither CC nor BCC nothing is allocated. Empty input means no headers.
func SplitHeaders(headers []byte) (kept []byte, cc, bcc []string, err error) {
	if len(headers) == 0 {
		return headers, nil, nil, nil
	}
	var ccValue, bccValue []byte
	err = eachHeader(headers, func(name, value, _ []byte) {
		switch {
		case spells(name, "CC"):
			ccValue = value
		case spells(name, "BCC"):
			bccValue = value
		}
	})
	if err != nil {
		return nil, nil, nil, err
	}
	if cc, err = routingKeys("CC", ccValue); err != nil {
		return nil, nil, nil, err
	}
	if bccValue == nil {
		return headers, cc, nil, nil
	}
	if bcc, err = routingKeys("BCC", bccValue); err != nil {
		return nil, nil, nil, err
	}
	kept, err = without("BCC", headers)
	return kept, cc, bcc, err
}

// eachHeader calls visit with the text of each header's name, of its value, and of both together.
func eachHeader(headers []byte, visit func(name, value, member []byte)) error {
	return readObject(headers, "headers", func(r *reader) error {
		name, err := r.ReadValue()
		if err != nil {
			return err
		}
		nameEnd := int(r.InputOffset())
		start := nameEnd - len(name)
		if err := r.skip(); err != nil {
			return err
		}
		end := r.InputOffset()
		visit(headers[start:nameEnd], bytes.TrimLeft(headers[nameEnd:end], jsonSpace+":"), headers[start:end])
		return nil
	})
}

// spells reports whether a JSON string is the name CC or BCC, however it is escaped.
func spells(quoted []byte, name string) bool {
	const longest = len(`"\u0042\u0043\u0043"`)
	if len(quoted) > longest {
		return false
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1:len(quoted)-1]) == name
	}
	var buffer [longest]byte
	unquoted, err := jsontext.AppendUnquote(buffer[:0], quoted)
	return err == nil && string(unquoted) == name
}

func routingKeys(header string, value []byte) ([]string, error) {
	if value == nil || string(value) == "null" {
		return nil, nil
	}
	if value[0] != '[' {
		return nil, fmt.Errorf("the %s header must be an array of routing keys", header)
	}
	r := openReader(value)
	defer readers.Put(r)
	var keys []string
	err := r.each(func() error {
		if r.PeekKind() != '"' {
			return r.skip()
		}
		key, err := r.readString()
		keys = append(keys, key)
		return err
	})
	return keys, err
}

// WithoutCC takes CC out of headers that SplitHeaders has passed. Others come back byte for byte.
func WithoutCC(headers []byte) []byte {
	if _, cc, _, _ := SplitHeaders(headers); cc == nil {
		return headers
	}
	kept, _ := without("CC", headers)
	return kept
}

func without(header string, headers []byte) ([]byte, error) {
	kept := append(make([]byte, 0, len(headers)), '{')
	err := eachHeader(headers, func(name, _, member []byte) {
		if spells(name, header) {
			return
		}
		if len(kept) > 1 {
			kept = append(kept, ',')
		}
		kept = append(kept, member...)
	})
	return append(kept, '}'), err
}
