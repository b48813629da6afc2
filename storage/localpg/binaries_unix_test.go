//go:build unix

package localpg

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// fakeInstall makes programs that only tell their version.
func fakeInstall(t *testing.T, root, version string) string {
	t.Helper()
	dir := filepath.Join(root, version, "bin")
	must(t, os.MkdirAll(dir, 0o755))
	for _, name := range []string{"postgres", "initdb"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o755))
	}
	return dir
}

func TestInstalledBinariesAreChosenByVersion(t *testing.T) {
	root := t.TempDir()
	v14, v15, v16, v18 := fakeInstall(t, root, "14.9"), fakeInstall(t, root, "15.2"), fakeInstall(t, root, "16.1"), fakeInstall(t, root, "18beta1")
	for _, test := range []struct {
		path   string
		wanted int
		want   string
	}{
		{"", anyMajor, v18},
		{v16, anyMajor, v16},
		{v14, anyMajor, v18},
		{v16, 15, v15},
		{v16, 17, ""},
	} {
		t.Setenv("PATH", test.path)
		got := findInstalled(t.Context(), []string{filepath.Join(root, "*", "bin")}, test.wanted, account{})
		if !strings.HasSuffix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("PATH %q, version %d: got %q, want %q", test.path, test.wanted, got, test.want)
		}
	}
}

func TestChosenBinariesAreUsedOrRefused(t *testing.T) {
	root := t.TempDir()
	find := func(dir string, wanted int) (string, error) {
		t.Setenv(BinVariable, dir)
		return findBinaries(t.Context(), Options{}, wanted, account{})
	}
	v16 := fakeInstall(t, root, "16.1")
	if got, err := find(v16, anyMajor); got != v16 {
		t.Fatalf("got %q, %v", got, err)
	}
	_, err := find(v16, 15)
	wantSentence(t, err, "is version 16", "needs version 15")
	_, err = find(fakeInstall(t, root, "14.9"), anyMajor)
	wantSentence(t, err, "15 or newer")
	_, err = find(root, anyMajor)
	wantSentence(t, err, BinVariable, "no postgres program")
}

func TestADownloadShowsProgressAndIsChecked(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/16.") {
			http.NotFound(w, r)
			return
		}
		const size = 2_000_000
		w.Header().Set("Content-Length", strconv.Itoa(size))
		_, _ = w.Write(make([]byte, size))
	}))
	defer mirror.Close()
	var progress bytes.Buffer
	from := downloader{cacheDir: t.TempDir(), progress: &progress, mirror: mirror.URL}

	_, err := from.fetch(t.Context(), 16, account{})
	wantSentence(t, err, "PostgreSQL 16", "SHA-256 mismatch")
	for _, want := range []string{"Downloading PostgreSQL 16.", " 50% of 2.0 MB", "100% of 2.0 MB"} {
		if !strings.Contains(progress.String(), want) {
			t.Errorf("the progress lacks %q:\n%s", want, &progress)
		}
	}
	if kept, _ := filepath.Glob(filepath.Join(from.cacheDir, "*")); len(kept) != 1 || filepath.Ext(kept[0]) != ".lock" {
		t.Fatalf("the cache holds %q, want only a lock file", kept)
	}
	_, err = from.fetch(t.Context(), anyMajor, account{})
	wantSentence(t, err, "15 or newer was not found", "404", BinVariable, "--database-url")
}

func TestCachedProgramsAreOpenedToOtherUsers(t *testing.T) {
	cache := t.TempDir()
	entry := filepath.Join(cache, "entry")
	bin := fakeInstall(t, entry, "18.1")
	must(t, errors.Join(os.Chmod(entry, 0o700), os.Chmod(filepath.Join(bin, "postgres"), 0o700)))
	must(t, shareWithAll(cache))
	for _, path := range []string{entry, filepath.Join(bin, "postgres")} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != 0o755 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
}
