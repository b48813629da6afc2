package workcmd

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestMain(m *testing.M) { os.Exit(storagetest.Main(m)) }

// Signals and the rest are tested on the whole program, in cmd/warren, where the shell cannot be taken away.
func TestACommandThatCannotStartStopsTheWorkerAndSpendsNoDelivery(t *testing.T) {
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, err := client.New(client.Config{URL: servertest.Start(t).URL()})
	must(c, err)
	must(c.DeclareQueue(t.Context(), "jobs", api.DeclareQueueRequest{MaxDeliveries: new(1)}))
	must(c.Publish(t.Context(), client.DefaultExchange, client.Message{RoutingKey: "jobs"}))

	log := slog.New(slog.DiscardHandler)
	w := worker{concurrency: 2, timeout: time.Minute, log: log, target: &program{
		shell: filepath.Join(t.TempDir(), "sh"), script: "true", out: io.Discard, errOut: io.Discard, log: log,
	}}
	if err := w.run(t.Context(), Source{Client: c, Queue: "jobs"}); err == nil || !strings.HasPrefix(err.Error(), "cannot start the command") {
		t.Errorf("the worker ended with %v", err)
	}
	if got, err := c.Get(t.Context(), "jobs", client.GetOptions{}); err != nil || len(got) != 1 || got[0].DeliveryCount != 1 {
		t.Errorf("the queue then gave %v, %v", got, err)
	}
}
