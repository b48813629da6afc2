package flags

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

var (
	errWholeNumber = errors.New("write a whole number")
	errSize        = errors.New("write a size such as 65536, 512KiB, 16MiB or 1GB")
	errDuration    = errors.New("write a duration with its unit, such as 500ms, 30s, 5m, 12h or 7d")
	errTime        = errors.New("write a time with its offset from UTC, such as 2027-01-31T12:00:00Z or 2027-01-31T14:00:00+02:00")
)

// value adapts a parser and a printer to pflag.
type value[T comparable] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Type() string { return v.kind }

// String is empty for the zero value, which help then leaves out.
func (v value[T]) String() string {
	var zero T
	if *v.target == zero {
		return ""
	}
	return v.format(*v.target)
}

func (v value[T]) Set(text string) error {
	parsed, err := v.parse(text)
	if err == nil {
		*v.target = parsed
	}
	return err
}

// Size is a flag for a number of bytes, at least one.
func Size(target *int64) pflag.Value {
	return value[int64]{target, "size", positive(ParseSize), FormatSize}
}

// Count is a flag for a whole number, at least one.
func Count(target *int) pflag.Value {
	return value[int]{target, "number", positive(ParseNumber), strconv.Itoa}
}

// Time is a flag for a moment, which must have its offset from UTC.
func Time(target *time.Time) pflag.Value {
	parse := func(text string) (time.Time, error) {
		moment, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return moment, errTime
		}
		return moment, nil
	}
	return value[time.Time]{target, "time", parse, func(moment time.Time) string { return moment.Format(time.RFC3339) }}
}

// ParseTimeOrAgo reads a moment with its offset from UTC, or how long before now it was.
func ParseTimeOrAgo(text string, now time.Time) (time.Time, error) {
	if ago, err := ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return moment, fmt.Errorf("%w, or how long ago it was, such as 90m or 2d", errTime)
	}
	return moment, nil
}

// Duration is a flag for a length of time, which may be zero.
func Duration(target *time.Duration) pflag.Value {
	return value[time.Duration]{target, "duration", ParseDuration, formatDuration}
}

// PositiveDuration is a flag for a length of time that cannot be zero.
func PositiveDuration(target *time.Duration) pflag.Value {
	return value[time.Duration]{target, "duration", positive(ParseDuration), formatDuration}
}

func formatDuration(d time.Duration) string {
	if day := 24 * time.Hour; d > 0 && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}

// Choice is a flag for one of a few words.
func Choice[T ~string](target *T, choices ...T) pflag.Value {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	parse := func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", fmt.Errorf("choose from %s", strings.Join(words, ", "))
		}
		return T(text), nil
	}
	return value[T]{target, "word", parse, func(choice T) string { return string(choice) }}
}

func positive[T ~int | ~int64](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		parsed, err := parse(text)
		if err == nil && parsed <= 0 {
			err = errors.New("it must be more than zero")
		}
		return parsed, err
	}
}

// ParseNumber reads a whole number in decimal, where pflag would take 010 for eight.
func ParseNumber(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, errWholeNumber
	}
	return number, nil
}

var (
	quantity  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]*)$`)
	sizeUnits = map[string]float64{
		"": 1, "b": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, // as Kubernetes writes them
	}
)

// scale reads a number followed by one of the units.
func scale(text string, units map[string]float64) (int64, bool) {
	parts := quantity.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	unit, known := units[parts[2]]
	total := number * unit
	// A fraction of a byte is more likely 1.000 for a thousand.
	if err != nil || !known || total >= math.MaxInt64 || unit == 1 && strings.Contains(parts[1], ".") {
		return 0, false
	}
	return int64(math.Round(total)), true
}

// ParseSize reads a number of bytes, such as 65536, 16MiB or 1.5GB.
func ParseSize(text string) (int64, error) {
	size, ok := scale(text, sizeUnits)
	if !ok {
		return 0, errSize
	}
	return size, nil
}

// FormatSize writes a size in the largest unit that is exact.
func FormatSize(size int64) string {
	unit := ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size == 0 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, larger
	}
	return strconv.FormatInt(size, 10) + unit
}

// ParseDuration reads Go's durations, and days.
func ParseDuration(text string) (time.Duration, error) {
	if days, ok := scale(text, map[string]float64{"d": float64(24 * time.Hour)}); ok {
		return time.Duration(days), nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errDuration
	}
	return duration, nil
}
