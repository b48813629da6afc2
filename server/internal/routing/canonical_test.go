package routing

import (
	"bytes"
	"math/big"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

// spellings maps canonical arguments to other ways of writing them.
var spellings = map[string][]string{
	`{}`:                                  {``, ` null `, `{ }`},
	`{"a":[true,{"x":null,"y":2}],"b":1}`: {`{"b":0, "a":[ true, {"y":2,"x":null} ], "b":1}`},
	`{"é":"</\n\u0000🐇"}`:                 {`{"\u00E9":"\u003c\/\u000a\u0000\ud83d\udc07"}`},
	"{\"s\":\"\u2028\x7f\"}":              {`{"s":"\u2028\u007f"}`},
	`{"n":0}`:                             {`{"n":-0.0}`, `{"n":0e99999999999999999999}`},
	`{"n":1}`:                             {`{"n":1.0}`, `{"n":1e0}`, `{"n":0.1E+1}`},
	`{"n":100}`:                           {`{"n":1e2}`},
	`{"n":-1.5}`:                          {`{"n":-15e-1}`, `{"n":-1.50}`},
	`{"n":0.001}`:                         {`{"n":1e-3}`},
	`{"n":9007199254740993}`:              {`{"n":9.007199254740993e15}`},
	`{"n":1e999999999}`:                   {`{"n":10e999999998}`},
	`{"n":1e100000000000000000000}`:       nil,
	`{"n":1e-99999999999999999999}`:       nil,
}

func TestCanonicalArguments(t *testing.T) {
	t.Parallel()
	for want, others := range spellings {
		for _, arguments := range append([]string{want}, others...) {
			if got, err := CanonicalArguments([]byte(arguments)); err != nil || string(got) != want {
				t.Errorf("%s: got %s, %v; want %s", arguments, got, err, want)
			}
		}
	}
	for arguments, want := range badObjects {
		_, err := CanonicalArguments([]byte(arguments))
		expectError(t, arguments, err, want)
	}
}

func TestCanonicalNumbersDependOnValueAlone(t *testing.T) {
	t.Parallel()
	numbers := rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][+-]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		number := numbers.Draw(t, "number")
		got := canonicalNumber(number)
		want, _ := new(big.Rat).SetString(number)
		if value, ok := new(big.Rat).SetString(got); !ok || value.Cmp(want) != 0 || !jsontext.Value(got).IsValid() {
			t.Fatalf("%s became %s", number, got)
		}
		if other := canonicalNumber(want.FloatString(130)); other != got {
			t.Fatalf("%s has two spellings: %s and %s", number, got, other)
		}
	})
}

func FuzzCanonicalArguments(f *testing.F) {
	for canonical, others := range spellings {
		f.Add([]byte(append(others, canonical)[0]))
	}
	f.Fuzz(func(t *testing.T, arguments []byte) {
		once, err := CanonicalArguments(arguments)
		if err != nil {
			return
		}
		if twice, err := CanonicalArguments(once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s, %v", once, twice, err)
		}
	})
}
