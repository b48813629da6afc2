package localcmd

import (
	"io"
	"math"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/internal/flags"
	"github.com/warrenmq/warren/server"
)

func settled(t *testing.T, args string) *serveOptions {
	t.Helper()
	options, set := &serveOptions{}, pflag.NewFlagSet("serve", pflag.ContinueOnError)
	options.addFlags(set)
	for _, err := range []error{set.Parse(strings.Fields(args)), flags.ReadEnvironment(set), options.settle(set, io.Discard)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return options
}

func TestEachFlagReachesItsSetting(t *testing.T) {
	got := settled(t, `--listen [::1]:1 --database-url postgres:///a --direct-database-url postgres:///b --no-auth --database-connections 7
		--cors-origin http://localhost:1 --cors-origin http://localhost:2 --trusted-proxies 10.0.0.1,10.1.0.0/16
		--max-payload-bytes 1MiB --max-request-bytes 2MiB --max-headers-bytes 3KiB --max-buffered-bytes 400MiB
		--amqp-listen [::1]:2 --max-connections 3 --max-waiters 4 --max-streams 5 --max-channels 6 --drain-delay 8s --audit-retention 9d`).config
	want := server.Config{Listen: "[::1]:1", DatabaseURL: "postgres:///a", DirectDatabaseURL: "postgres:///b", NoAuth: true, DatabaseConnections: 7,
		CORSOrigins: []string{"http://localhost:1", "http://localhost:2"}, TrustedProxies: []string{"10.0.0.1", "10.1.0.0/16"},
		MaxPayloadBytes: 1 << 20, MaxRequestBytes: 2 << 20, MaxHeadersBytes: 3 << 10, MaxBufferedBytes: 400 << 20,
		AMQPListen: "[::1]:2", MaxConnections: 3, MaxWaiters: 4, MaxStreams: 5, MaxChannels: 6, DrainDelay: 8 * time.Second, AuditRetention: 9 * 24 * time.Hour,
		ActionTime: got.ActionTime, HandshakeTime: got.HandshakeTime, Logger: got.Logger, Version: got.Version}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOnlyANodeThatABalancerCanReachWaitsToDrain(t *testing.T) {
	for args, want := range map[string]time.Duration{
		"": 0, "--listen localhost:1": 0, "--listen [::1]:1": 0, "--listen :1 --drain-delay 0": 0,
		"--listen :1": 5 * time.Second, "--listen 0.0.0.0:1": 5 * time.Second,
	} {
		if got := settled(t, args).config.DrainDelay; got != want {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
	}
}

func TestAFolderGivenAsAFlagBeatsAURLInAVariable(t *testing.T) {
	t.Setenv("WARREN_DATABASE_URL", "postgres:///a")
	t.Setenv("WARREN_DATA_DIR", "variable")
	if url := settled(t, "").config.DatabaseURL; url != "postgres:///a" {
		t.Errorf("with both as variables the URL is %q", url)
	}
	if o := settled(t, "--data-dir flag"); o.config.DatabaseURL != "" || o.db.dir != "flag" {
		t.Errorf("got %+v", o.db)
	}
}

func TestMemorySettingsYieldToGosVariables(t *testing.T) {
	for variable, want := range map[string]int64{"off": math.MaxInt64, "": memoryLimit(server.Defaults())} {
		t.Setenv("GOMEMLIMIT", variable)
		t.Setenv("GOGC", "50")
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(50)
		tuneMemory(server.Defaults())
		if limit, percent := debug.SetMemoryLimit(math.MaxInt64), debug.SetGCPercent(100); limit != want || percent != 50 {
			t.Errorf("with GOMEMLIMIT=%s: the limit is %d and the pace %d, want %d and 50", variable, limit, percent, want)
		}
	}

	t.Setenv("GOMEMLIMIT", "off")
	t.Setenv("GOGC", "")
	tuneMemory(server.Defaults())
	runtime.GC()
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.NextGC < 2*ballastBytes {
		t.Errorf("without GOGC, the next collection comes at %d bytes", stats.NextGC)
	}
}

func TestTheManualHasEveryFlagWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/reference/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	serveCommand("").Flags().VisitAll(func(flag *pflag.Flag) {
		want := "`--" + flag.Name + "`"
		if flag.DefValue != "" && flag.DefValue != "false" && flag.DefValue != "[]" {
			want += " | `" + flag.DefValue + "`"
		}
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/reference/configuration.md lacks %s", want)
		}
	})
}
