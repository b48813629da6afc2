//go:build sdk

package sdk_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

// updater sets one setting of a queue, and one part of another.
const updater = `package main

import (
	"context"
	"os"
)

func main() {
	client, err := NewClient(os.Args[1])
	for _, change := range []UpdateQueueRequest{{MaxLength: new(int64(100))}, {RetryBackoff: &RetryBackoffPatch{MaxMs: new(int64(9000))}}} {
		if err == nil {
			_, err = client.UpdateQueue(context.Background(), "default", "jobs", nil, change)
		}
	}
	if err != nil {
		panic(err)
	}
}
`

func TestAStockGoSDKChangesOnlyWhatItsCallerSet(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	client := apitest.New(t, node.URL())
	const settings = `{"lease_ms":5000,"expires_ms":3600000,"message_ttl_ms":7,"max_bytes":8,"overflow":"reject-publish","max_deliveries":3,
		"retry_backoff":{"initial_ms":500,"multiplier":3},"dead_letter_exchange":"amq.direct","dead_letter_routing_key":"failed"}`
	client.DeclareQueue("jobs", settings)

	folder := t.TempDir()
	sdk, program := filepath.Join(folder, "sdk.go"), filepath.Join(folder, "main.go")
	if err := os.WriteFile(program, []byte(updater), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, arguments := range [][]string{
		{"tool", "-modfile=.ci/tools/oapi-codegen/go.mod", "oapi-codegen", "-generate", "types,client", "-package", "main", "-o", sdk, "openapi.yaml"},
		{"run", sdk, program, node.URL()},
	} {
		command := exec.CommandContext(t.Context(), "go", arguments...)
		command.Dir = "../../.."
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", arguments[0], err, output)
		}
	}
	client.Get("queues/jobs").Has(settings).Has(`{"max_length":100,"retry_backoff":{"max_ms":9000}}`)
}
