package routing

import (
	"cmp"
	"strconv"
	"strings"
)

// maxPadding is the most zeros written to spare a number its exponent.
const maxPadding = 20

// canonicalNumber respells a valid JSON number. It works on the digits, because float64
// would merge large integers, and arbitrary precision would expand 1e999999999.
func canonicalNumber(number string) string {
	unsigned := strings.TrimPrefix(number, "-")
	sign := number[:len(number)-len(unsigned)]
	mantissa, exponent, _ := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")

	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0"
	}
	scale, err := strconv.ParseInt(cmp.Or(exponent, "0"), 10, 62)
	if err != nil {
		return number // no program has a type for it, so it need match only its own spelling
	}
	return sign + formatDecimal(digits, int(scale)+len(padded)-len(digits)-len(fraction))
}

// formatDecimal writes digits × 10^scale.
func formatDecimal(digits string, scale int) string {
	switch {
	case scale > maxPadding || scale < -len(digits)-maxPadding:
		return digits + "e" + strconv.Itoa(scale)
	case scale >= 0:
		return digits + strings.Repeat("0", scale)
	case -scale < len(digits):
		point := len(digits) + scale
		return digits[:point] + "." + digits[point:]
	default:
		return "0." + strings.Repeat("0", -scale-len(digits)) + digits
	}
}
