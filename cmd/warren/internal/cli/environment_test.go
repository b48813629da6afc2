package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/cmd/warren/internal/flags"
)

func TestAnUnknownVariableIsWarnedOfWithTheNearestName(t *testing.T) {
	for name, want := range map[string]string{
		"WARREN_TOKN": "WARREN_TOKEN", "WARREN_token": "WARREN_TOKEN", "WARREN_DB_URL": "WARREN_URL", "WARREN_DATABASE_URI": "WARREN_DATABASE_URL",
		"WARREN_TLS_CERT_FILE": "WARREN_TLS_CERT", "WARREN_CORS_ORIGINS": "WARREN_CORS_ORIGIN", "WARREN_ADMIN_PASS": "WARREN_ADMIN_PASSWORD",
		"WARREN_TOKEN_PATH": "WARREN_TOKEN_FILE", "WARREN_MAX_PAYLOAD": "WARREN_MAX_PAYLOAD_BYTES",
	} {
		got := flags.UnknownVariables(newRoot("", io.Discard), []string{name + "=hunter2"})
		if want := []string{"nothing reads the variable " + name + "; did you mean " + want + "?"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, entry := range []string{"WARREN_PORT=9000", "WARREN_JSON=1", "WARREN_=1", "WARREN_\x1b[2J=1"} {
		if got := flags.UnknownVariables(newRoot("", io.Discard), []string{entry}); len(got) != 1 || strings.Contains(got[0], "\x1b") {
			t.Errorf("%q gets the warnings %q", entry, got)
		}
	}
}

func TestVariablesThatSomethingReadsOrKubernetesAddsAreNotUnknown(t *testing.T) {
	environment := strings.Fields(`HOME=/ WARRENTY=1 WARREN_UNSET= WARREN_URL=a WARREN_LISTEN=a WARREN_POSTGRES_BIN=a WARREN_TEST_CALLS=1 WARREN_CI_CACHE=a
		WARREN_WEBHOOK_SECRET=a WARREN_WEBHOOK_SECRET_FILE=a WARREN_TOKEN_FILE=a WARREN_MESSAGE_ID=a
		WARREN_SERVICE_HOST=10.0.0.1 WARREN_SERVICE_PORT=8672 WARREN_SERVICE_PORT_HTTP=8672 WARREN_PORT=tcp://10.0.0.1:8672
		WARREN_PORT_8672_TCP=tcp://10.0.0.1:8672 WARREN_PORT_8672_TCP_PROTO=tcp WARREN_PORT_8672_TCP_PORT=8672 WARREN_PORT_80_TCP_ADDR=10.0.0.1
		WARREN_DB_SERVICE_HOST=10.0.0.2 WARREN_DB_PORT=tcp://10.0.0.2:5432 WARREN_DB_PORT_5432_TCP=tcp://10.0.0.2:5432`)
	if got := flags.UnknownVariables(newRoot("", io.Discard), environment); got != nil {
		t.Errorf("got %q", got)
	}
}
