//go:build sdk

// Package sdk_test runs the programs in docs/examples against a real node. The suite .ci/suites/40-sdk
// installs what they need, and generates the TypeScript SDK.
package sdk_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const (
	examples = "../../../docs/examples/"
	password = "a password for the examples"
)

func TestMain(m *testing.M) { os.Exit(storagetest.Main(m)) }

func withAuth(config *server.Config) { config.NoAuth, config.AdminPassword = false, password }

func admin(t *testing.T, node *server.Node) apitest.Client {
	return apitest.New(t, node.URL()).Basic("admin", password)
}

// example prepares a program that logs in to the node with a user's token, and is killed when the test ends.
func example(t *testing.T, node *server.Node, user, file string) *exec.Cmd {
	t.Helper()
	program := "./" + filepath.Base(file)
	cmd := exec.CommandContext(t.Context(), program)
	if filepath.Ext(file) == ".ts" {
		cmd = exec.CommandContext(t.Context(), "node", "--import", "tsx", program)
	}
	token := admin(t, node).Post("/v1/users/"+user+"/tokens", nil).Want(http.StatusCreated).Text("token")
	cmd.Dir = filepath.Dir(file)
	cmd.Env = append(os.Environ(), "WARREN_URL="+node.URL(), "WARREN_TOKEN="+token)
	return cmd
}

func TestTheGeneratedSDKDeclaresBindsPublishesGetsAndAcks(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withAuth)
	tour := example(t, node, "admin", examples+"typescript/tour.ts")
	tour.Stderr = t.Output()
	output, err := tour.Output()
	if want := "published to 1 queue\ngot order.paid {\"id\":7}\nacked 1\n"; err != nil || string(output) != want {
		t.Fatalf("got %q, %v; want %q", output, err, want)
	}
	admin(t, node).Get("queues/invoices").Has(`{"delivered_total":1,"counts":{"ready":0,"unacked":0}}`)
}

func TestStockTypeScriptSDKsWork(t *testing.T) {
	t.Parallel()
	for _, generator := range []string{"orval", "hey-api"} {
		node := servertest.Start(t, withAuth)
		program := example(t, node, "admin", "testdata/generators/"+generator+".ts")
		program.Stderr = t.Output()
		if output, err := program.Output(); err != nil || string(output) != `{"id":7} {"region":"eu"} acked 1`+"\n" {
			t.Errorf("%s: got %q, %v", generator, output, err)
		}
	}
}

func TestWorkersThatMayOnlyReadAckRejectAndOutliveARestart(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"worker.sh", "worker.py", "typescript/worker.ts"} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			database := storagetest.URL(t)
			node := servertest.StartOn(t, database, withAuth)
			client := admin(t, node)
			client.DeclareQueue("jobs", `{"max_deliveries":1}`)
			client.Put("/v1/users/worker", nil).Want(http.StatusCreated)
			client.Put("permissions/worker", `{"read":"^jobs$"}`).Want(http.StatusCreated)
			printed, complaints := start(t, example(t, node, "worker", examples+file))

			client.Send("jobs", apitest.JSON{"resize": 42}, `a "job" of $(another) kind`, apitest.JSON{"resize": 43})
			const settled = `{"counts":{"ready":0,"unacked":0,"delayed":0,"dead":1}}`
			client.Await("queues/jobs", settled)
			reason := client.Get("queues/jobs/messages?state=dead").Text("items.0.last_error")
			if !strings.Contains(reason, "the job names no image") {
				t.Errorf("the worker rejected with %q", reason)
			}

			if err := node.Shutdown(t.Context()); err != nil {
				t.Fatal(err)
			}
			apitest.Eventually(t, "the worker misses the node", func() bool { return complaints() != "" })
			servertest.StartOn(t, database, withAuth, func(config *server.Config) {
				config.Listen = strings.TrimPrefix(node.URL(), "http://")
			})
			client.Send("jobs", apitest.JSON{"resize": 44})
			client.Await("queues/jobs", settled)
			if got, want := printed(), "resized 42\nresized 43\nresized 44\n"; got != want {
				t.Errorf("the worker printed %q, want %q", got, want)
			}
		})
	}
}

// start runs a program beside the test, and returns ways to read what it has written so far.
func start(t *testing.T, cmd *exec.Cmd) (stdout, stderr func() string) {
	t.Helper()
	cmd.Stdout, stdout = capture(t)
	cmd.Stderr, stderr = capture(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait()
		t.Log(stderr())
	})
	return stdout, stderr
}

func capture(t *testing.T) (*os.File, func() string) {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file, func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}
