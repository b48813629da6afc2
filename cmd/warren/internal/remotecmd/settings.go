package remotecmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

// setting is a flag that stands for one field of a declare. The server checks its range.
type setting struct {
	flag string
	// field is "parent.child" inside an object.
	field string
	kind  settingKind
	usage string
}

// settingKind turns a flag's text into JSON.
type settingKind struct {
	name   string
	encode func(text string) ([]byte, error)
}

func kindOf[T any](name string, parse func(string) (T, error)) settingKind {
	return settingKind{name, func(text string) ([]byte, error) {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}}
}

var (
	boolSetting   = kindOf("bool", strconv.ParseBool)
	numberSetting = kindOf("number", flags.ParseNumber)
	sizeSetting   = kindOf("size", flags.ParseSize)
	textSetting   = kindOf("string", func(text string) (string, error) {
		if !utf8.ValidString(text) {
			return "", errors.New("it is not valid UTF-8")
		}
		return text, nil
	})
	factorSetting = kindOf("factor", func(text string) (float64, error) {
		var factor float64
		if json.Unmarshal([]byte(text), &factor) != nil {
			return 0, errors.New("write a number such as 2 or 1.5")
		}
		return factor, nil
	})
	durationSetting = kindOf("duration", func(text string) (int64, error) {
		duration, err := flags.ParseDuration(text)
		if duration%time.Millisecond != 0 {
			err = errors.New("it must be whole milliseconds")
		}
		return duration.Milliseconds(), err
	})
)

// stated holds the fields that the command line set, by their setting's field.
type stated map[string]json.RawMessage

func (s stated) addFlags(set *pflag.FlagSet, settings []setting) {
	for _, each := range settings {
		flag := set.VarPF(settingValue{each, s}, each.flag, "", each.usage)
		if each.kind.name == boolSetting.name {
			flag.NoOptDefVal = "true"
		}
	}
}

// clear states null for the settings whose flags --clear names. The example is one of those flags.
func (s stated) clear(settings []setting, cleared []string, example string) error {
	for _, flag := range cleared {
		each, known := findSetting(settings, flag)
		if !known {
			return exit.Usagef("--clear takes the names of this command's flags, such as %s, and not %q", example, flag)
		}
		// There is no backoff without a first wait, and no rate limit without its number or its period.
		field := each.field
		if parent, child, _ := strings.Cut(field, "."); child == "initial_ms" || child == "messages" || child == "per_ms" {
			field = parent
		}
		for other := range s {
			if string(s[other]) != "null" && strings.HasPrefix(other+".", field+".") {
				return exit.Usagef("%s cannot be both set and cleared", flag)
			}
		}
		s[field] = json.RawMessage("null")
	}
	return nil
}

// body is the JSON of the request.
func (s stated) body() io.Reader {
	object, nested := fields{}, map[string]fields{}
	for field, value := range s {
		parent, child, inside := strings.Cut(field, ".")
		if !inside {
			object[field] = value
			continue
		}
		if s[parent] != nil {
			continue // the whole object is cleared
		}
		if nested[parent] == nil {
			nested[parent] = fields{}
		}
		nested[parent][child] = value
		object[parent], _ = json.Marshal(nested[parent]) // every value came from json.Marshal
	}
	body, _ := json.Marshal(object)
	return bytes.NewReader(body)
}

// settingValue is the pflag.Value of a setting.
type settingValue struct {
	setting
	into stated
}

func (v settingValue) Type() string   { return v.kind.name }
func (v settingValue) String() string { return "" }

func (v settingValue) Set(text string) (err error) {
	v.into[v.field], err = v.kind.encode(text)
	return err
}

func findSetting(settings []setting, flag string) (setting, bool) {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.flag == flag })
	if i < 0 {
		return setting{}, false
	}
	return settings[i], true
}
