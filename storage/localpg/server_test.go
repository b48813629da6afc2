package localpg

import (
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestDefaultsAreDurableAndDataOutlivesTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := start(t, Options{Dir: dir})
	for name, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "server_encoding": "UTF8", "jit": "off", "max_connections": "200",
	} {
		wantValue(t, server.URL(), "SHOW "+name, want)
	}
	query(t, server.URL(), "CREATE TABLE kept AS SELECT 'é' AS letter")

	running, err := RunningURL(dir)
	must(t, err)
	_, err = Start(t.Context(), Options{Dir: dir})
	wantSentence(t, err, "another Warren", dir)
	wantSentence(t, server.Restart(t.Context()), "still running")
	wantValue(t, running, "TABLE kept", "é")

	must(t, server.Stop())
	if _, err := RunningURL(dir); !errors.Is(err, ErrNotRunning) {
		t.Fatalf("RunningURL of a stopped server: %v", err)
	}
	wantValue(t, start(t, Options{Dir: dir}).URL(), "TABLE kept", "é")
}

func TestCrashLosesWhatStopKeeps(t *testing.T) {
	t.Parallel()
	server := start(t, quick(t.TempDir()))
	address := server.URL()
	query(t, address, "CREATE TABLE logged AS SELECT 1; CREATE UNLOGGED TABLE unlogged AS SELECT 1")
	const counts = "SELECT (SELECT count(*) FROM logged) || ' ' || (SELECT count(*) FROM unlogged)"

	must(t, server.Stop())
	must(t, server.Restart(t.Context()))
	wantValue(t, address, counts, "1 1")

	must(t, server.Crash())
	must(t, server.Restart(t.Context()))
	wantValue(t, address, counts, "1 0")

	select {
	case err := <-server.Done():
		t.Fatalf("an exit that was asked for was reported: %v", err)
	default:
	}
}

func TestAwkwardPathsWork(t *testing.T) {
	t.Parallel()
	for name, leaf := range map[string]string{"long": strings.Repeat("long ", 30) + "a,b", "odd": `a b+'é%&=#`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t, quick(filepath.Join(t.TempDir(), leaf)))
			must(t, server.Stop())
			must(t, server.Restart(t.Context()))
			wantValue(t, server.URL(), "SELECT 1", "1")
		})
	}
}

func TestPortNeedsThePasswordAndAFailedStartFreesTheFolder(t *testing.T) {
	t.Parallel()
	taken, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	must(t, err)
	options := quick(t.TempDir())
	options.Port = taken.Addr().(*net.TCPAddr).Port
	_, err = Start(t.Context(), options)
	wantSentence(t, err, "cannot use port")
	must(t, taken.Close())

	options.Settings["work_mem"] = "plenty"
	_, err = Start(t.Context(), options)
	wantSentence(t, err, "work_mem", "plenty")
	delete(options.Settings, "work_mem")

	options.Port, err = FreePort()
	must(t, err)
	server := start(t, options)
	wantValue(t, server.URL(), "SHOW listen_addresses", loopback)
	wrong, err := url.Parse(server.URL())
	must(t, err)
	wrong.User = url.UserPassword(superuser, "wrong")
	if _, err := pgx.Connect(t.Context(), wrong.String()); err == nil || !strings.Contains(err.Error(), "28P01") {
		t.Fatalf("a wrong password gave %v", err)
	}
}

func TestDataThatCannotBeRunIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ file, content, want string }{
		{"PG_VERSION", "99\n", "99"},
		{"PG_VERSION", "9.6\n", "left as it is"},
		{"notes.txt", "mine", "left as it is"},
	} {
		root := folder(t.TempDir())
		path := filepath.Join(root.data(), test.file)
		must(t, os.MkdirAll(root.data(), 0o700))
		must(t, os.WriteFile(path, []byte(test.content), 0o600))
		_, err := Start(t.Context(), quick(string(root)))
		wantSentence(t, err, test.want)
		if content, err := os.ReadFile(path); string(content) != test.content {
			t.Fatalf("%s now holds %q (%v)", test.file, content, err)
		}
	}
}

func TestAFileIsNotAFolder(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, nil, 0o600))
	_, err := Start(t.Context(), quick(path))
	wantSentence(t, err, "cannot use", path, "--data-dir", "--database-url")
}

func TestDefaultDirFollowsTheDataHome(t *testing.T) {
	base := t.TempDir()
	t.Setenv("XDG_DATA_HOME", base)
	if dir, err := DefaultDir(); dir != filepath.Join(base, "warren") {
		t.Fatalf("got %q, %v", dir, err)
	}
}

func TestCommitsGetPastTheDrivesCacheOnEverySystem(t *testing.T) {
	for system, want := range map[string]string{"darwin": "fsync_writethrough", "windows": "fsync", "linux": ""} {
		_, got, _ := strings.Cut(strings.Join(new(Server).arguments(&claim{}, system), " "), "-c wal_sync_method=")
		if got != want {
			t.Errorf("%s gets the method %q, want %q", system, got, want)
		}
	}
}
