package workcmd

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
)

func TestWhatWouldKeepACommandFromStartingIsOmitted(t *testing.T) {
	longest := strings.Repeat("x", maxVariableBytes)
	got := variables.carry([]field{{"Type", "a\x00b"}, {"Headers", longest + "x"}, {"Last-Error", longest}, {"App-Id", ""}}, "", slog.New(slog.DiscardHandler))
	want := []field{{"WARREN_MESSAGE_LAST_ERROR", longest}, {"WARREN_MESSAGE_OMITTED", "WARREN_MESSAGE_TYPE,WARREN_MESSAGE_HEADERS"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %.60q", got)
	}
}
